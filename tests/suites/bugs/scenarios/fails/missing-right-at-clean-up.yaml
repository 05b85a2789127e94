description: A right that only the deletion needs
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: deletes-secret}}
  - expect: widget/a
