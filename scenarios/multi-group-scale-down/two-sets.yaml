description: Two sets with the same group names scale and go independently
behaviour: mnnvl
tags: [core]
steps:
  - apply: [fixtures/two-groups.yaml, fixtures/sibling.yaml]
  - expect: computedomains
    count: 10
  - capture: computedomains
    path: metadata.uid
    each: true
    as: uids
  - patch: podcliqueset/demo
    subresource: scale
    merge: {spec: {replicas: 1}}
  - expect: computedomains
    names: [demo-0-workers, demo-0-encoders, sibling-0-workers, sibling-0-encoders, sibling-1-workers, sibling-1-encoders]
    cel: objects.all(o, o.metadata.uid == vars.uids[o.metadata.name])
  - delete: podcliqueset/demo
  - expect: computedomains
    names: [sibling-0-workers, sibling-0-encoders, sibling-1-workers, sibling-1-encoders]
    cel: objects.all(o, o.metadata.uid == vars.uids[o.metadata.name])
  - expect: podcliques
    names: [sibling-0-train, sibling-0-serve, sibling-1-train, sibling-1-serve]
