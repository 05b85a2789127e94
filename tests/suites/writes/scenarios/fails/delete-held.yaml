description: A delete names what holds it
timeout: 2s
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x, finalizers: [example.test/hold]}, data: {}}
  - delete: cm/x
