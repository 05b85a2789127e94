description: An apply with a manager is not forced
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {v: one}}
    manager: ann
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {v: two}}
    manager: bob
    rejected: {code: 409}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {v: two}}
    manager: bob
    force: true
  - expect: cm/x
    match: {data: {v: two}}
