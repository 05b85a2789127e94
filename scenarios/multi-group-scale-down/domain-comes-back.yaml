description: A domain that is stripped of its finalizer and deleted is made again
behaviour: mnnvl
tags: [extended]
steps:
  - apply: fixtures/two-groups.yaml
  - expect: computedomains
    count: 6
  - capture: computedomain/demo-1-workers
    path: metadata.uid
    as: uid
  - patch: computedomain/demo-1-workers
    merge: {metadata: {finalizers: null}}
  - delete: computedomain/demo-1-workers
    wait: false
  - expect: computedomain/demo-1-workers
    match: {metadata: {finalizers: [grove.io/computedomain-finalizer]}}
    cel: object.metadata.uid != vars.uid
