description: An index that comes back gets new domains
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
    merge: {spec: {replicas: 1}}
  - expect: computedomains
    count: 2
  - patch: podcliqueset/demo
    merge: {spec: {replicas: 2}}
  - expect: computedomains
    names: [demo-0-workers, demo-0-encoders, demo-1-workers, demo-1-encoders]
    cel: objects.all(o, (o.metadata.uid == vars.uids[o.metadata.name]) == o.metadata.name.startsWith("demo-0-"))
