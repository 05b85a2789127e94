description: An alias names a namespace
namespaces: [other]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: other}, data: {home: "${{ namespaces.other }}"}}
  - absent: cm/x
  - expect: {kind: cm, name: x, namespace: other}
    match: {metadata: {namespace: "${{ namespaces.other }}"}}
