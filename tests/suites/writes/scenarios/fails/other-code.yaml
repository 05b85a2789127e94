description: The code must agree
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {size: 101}}
    rejected: {code: 422}
