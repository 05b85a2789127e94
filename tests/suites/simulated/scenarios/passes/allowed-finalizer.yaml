allowFinalizers: [a.test/stays]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [a.test/stays]}}
