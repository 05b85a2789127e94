description: A scaling group's replicas share the domains of their set's replica
behaviour: mnnvl
tags: [core]
steps:
  - apply: fixtures/scaling-group.yaml
  - expect: podcliques
    count: 8
  - capture: computedomains
    path: metadata.uid
    each: true
    as: uids
  - patch: podcliquescalinggroup/demo-1-pool
    subresource: scale
    merge: {spec: {replicas: 3}}
  - expect: podclique/demo-1-pool-2-serve
    match: {spec: {podSpec: {resourceClaims: [{resourceClaimTemplateName: demo-1-encoders}]}}}
  - patch: podcliquescalinggroup/demo-1-pool
    subresource: scale
    merge: {spec: {replicas: 1}}
  - expect: {kind: podcliques, labels: {grove.io/podcliquescalinggroup: demo-1-pool}}
    names: [demo-1-pool-0-train, demo-1-pool-0-serve]
  - expect: {kind: podcliques, labels: {grove.io/podcliquescalinggroup: demo-0-pool}}
    count: 4
  - expect: computedomains
    names: [demo-0-workers, demo-0-encoders, demo-1-workers, demo-1-encoders]
    cel: objects.all(o, o.metadata.uid == vars.uids[o.metadata.name])
