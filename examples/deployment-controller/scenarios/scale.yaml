description: Scaling changes the ReplicaSet and makes no new one
steps:
  - apply: fixtures/web.yaml
  - expect: replicasets
    all: {spec: {replicas: 2}}
  - patch: deployment/web
    subresource: scale
    merge: {spec: {replicas: 5}}
  - expect: replicasets
    count: 1
    all: {spec: {replicas: 5}}
  - delete: deployment/web
  - absent: replicasets
