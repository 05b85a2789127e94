steps:
  - apply: ../fixtures/pod.yaml
  - simulate: {kind: pods, labels: {app: q}}
    state: failed
