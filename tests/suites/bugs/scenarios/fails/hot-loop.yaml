description: A controller that keeps writing
timeout: 30s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: hot-loop}}
  - expect: widget/a
