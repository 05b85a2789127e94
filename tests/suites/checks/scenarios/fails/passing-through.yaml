description: A state that the controller only passes through does not count
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: passes-through}}
  - expect: widget/a
    match: {status: {phase: Ready}}
