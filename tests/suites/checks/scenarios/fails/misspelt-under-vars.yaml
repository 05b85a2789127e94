steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - capture: configmap/a
    path: metadata
    as: before
  - expect: configmap/a
    cel: "!has(vars.before.finalisers)"
