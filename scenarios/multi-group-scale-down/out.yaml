description: Scaling out adds a domain for every group at each new index, and keeps the others
behaviour: mnnvl
tags: [core]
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
    merge: {spec: {replicas: 4}}
  - expect: computedomains
    count: 8
    all: {metadata: {finalizers: [grove.io/computedomain-finalizer]}}
    cel: objects.all(o, o.metadata.name.startsWith("demo-3-") || o.metadata.uid == vars.uids[o.metadata.name])
  - snapshot: new-replica
    of:
      - {kind: computedomains, labels: {grove.io/podcliqueset-replica-index: "3"}}
      - {kind: podcliques, labels: {grove.io/podcliqueset-replica-index: "3"}}
    view: ../fixtures/mnnvl-view.yaml
