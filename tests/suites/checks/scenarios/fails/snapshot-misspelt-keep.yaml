description: A path that the kind does not have would record nothing
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - snapshot: end
    of: [widgets]
    keep: [spec.szie]
