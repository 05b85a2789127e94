description: Scaling a set in removes its surplus scaling groups with their cliques
behaviour: mnnvl
tags: [core]
steps:
  - apply: fixtures/scaling-group.yaml
  - expect: podcliques
    count: 8
  - patch: podcliqueset/demo
    subresource: scale
    merge: {spec: {replicas: 1}}
  - expect: podcliques
    count: 4
  - expect: computedomains
    count: 2
  - snapshot: scaled-in
    of: [computedomains, podcliquescalinggroups, podcliques]
    view: ../fixtures/mnnvl-view.yaml
