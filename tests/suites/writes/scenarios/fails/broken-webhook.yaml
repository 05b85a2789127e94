description: A webhook that fails under failurePolicy Ignore is not passed over
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: breaks-webhook}}
