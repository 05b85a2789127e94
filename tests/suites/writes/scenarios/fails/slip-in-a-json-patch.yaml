description: A patch that cannot be applied is no refusal
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - patch: widget/a
    json: [{op: replace, path: /spce/size, value: 1}]
    rejected: {code: 422}
