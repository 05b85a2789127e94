description: And the other way round
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: idle, size: 2}}
  - patch: widget/a
    subresource: status
    merge: {spec: {size: 3}}
