description: Scaling in removes the surplus domains of every group, and the survivors keep their uid
behaviour: mnnvl
tags: [core]
cases:
  to-two: {replicas: 2, domains: [demo-0-workers, demo-0-encoders, demo-1-workers, demo-1-encoders], cliques: 4}
  to-one: {replicas: 1, domains: [demo-0-workers, demo-0-encoders], cliques: 2}
steps:
  - apply: fixtures/two-groups.yaml
  - expect: computedomains
    count: 6
  - capture: computedomains
    path: metadata.uid
    each: true
    as: uids
  - patch: podcliqueset/demo
    subresource: scale
    merge: {spec: {replicas: "${{ case.replicas }}"}}
  - expect: computedomains
    names: ${{ case.domains }}
    cel: objects.all(o, o.metadata.uid == vars.uids[o.metadata.name])
  - expect: podcliques
    count: ${{ case.cliques }}
  - snapshot: scaled-in
    of: [computedomains]
    view: ../fixtures/mnnvl-view.yaml
