allowFinalizers: [a.test/stays]
timeout: 1ms
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [a.test/stays, a.test/other]}}
