description: A check in between does not hide what came and went
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: blips}}
  - expect: widget/a
    match: {status: {phase: Ready}}
  - absent: cm/a
    for: 1s
