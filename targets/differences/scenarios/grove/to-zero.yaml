description: Scaling to zero removes the domain
behaviour: mnnvl
steps:
  - apply: ../fixtures/one-group.yaml
  - expect: computedomain/a-0-0-x
  - patch: podcliqueset/a
    merge: {spec: {replicas: 0}}
  - absent: computedomains
