description: Without settling, passing states are seen, in order
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: passes-through}}
  - expect: widget/a
    match: {status: {phase: Ready}}
    settle: false
  - expect: widget/a
    match: {status: {phase: Failed}}
    settle: false
