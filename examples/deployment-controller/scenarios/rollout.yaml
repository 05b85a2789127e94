description: A new image is rolled out one replica at a time, and no old replica goes before a new one is available
steps:
  - apply: fixtures/web.yaml
  - expect: &old {kind: replicasets, labels: {release: one}}
    all: {spec: {replicas: 2}}
  - patch: *old
    subresource: status
    merge: {status: {replicas: 2, readyReplicas: 2, availableReplicas: 2}}
  - expect: deployment/web
    match: {status: {conditions: [{type: Available, status: "True"}]}}

  - patch: deployment/web
    merge: {spec: {template: {metadata: {labels: {release: two}}, spec: {containers: [{name: web, image: "web:2"}]}}}}
  - expect: &new {kind: replicasets, labels: {release: two}}
    all: {spec: {replicas: 1}}
  - snapshot: surged
    of: [deployments, replicasets]
    view: fixtures/view.yaml
    generated: &hash ["-[bcdfghjklmnpqrstvwxz2456789]{6,10}"]

  - patch: *new
    subresource: status
    merge: {status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}}
  - expect: *old
    all: {spec: {replicas: 1}}
  - patch: *old
    subresource: status
    merge: {status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}}
  - expect: *new
    all: {spec: {replicas: 2}}
  - patch: *new
    subresource: status
    merge: {status: {replicas: 2, readyReplicas: 2, availableReplicas: 2}}
  - expect: *old
    all: {spec: {replicas: 0}}
  - patch: *old
    subresource: status
    merge: {status: {replicas: 0, readyReplicas: 0, availableReplicas: 0}}
  - expect: deployment/web
    match: {status: {conditions: [{type: Progressing, reason: NewReplicaSetAvailable}]}}
  - snapshot: rolled-out
    of: [deployments, replicasets]
    view: fixtures/view.yaml
    generated: *hash
