description: The own namespace has an alias too
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - expect: {kind: cm, name: a, namespace: main}
    cel: object.metadata.namespace == namespaces.main
