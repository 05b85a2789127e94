description: An expectation under status needs one
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: idle, size: 2}}
  - expect: widget/a
    match: {status: {phase: Ready}}
