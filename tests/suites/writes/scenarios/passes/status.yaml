description: A status set by hand is left alone
unwatched: true
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
  - patch: deploy/web
    subresource: scale
    merge: {spec: {replicas: 3}}
  - patch: deploy/web
    subresource: status
    merge: {status: {replicas: 3, readyReplicas: 2}}
  - expect: deploy/web
    match: {spec: {replicas: 3}, status: {readyReplicas: 2}}
    for: 500ms
  - absent: replicasets
