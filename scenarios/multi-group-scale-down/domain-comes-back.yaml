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
  - expect: podcliques
    count: 6
  # A retry that is left from the set's creation would make it again by chance.
  - controller: restart
  - patch: computedomain/demo-1-workers
    merge: {metadata: {finalizers: null}}
  - delete: computedomain/demo-1-workers
    wait: false
  - expect: computedomain/demo-1-workers
    match: {metadata: {finalizers: [grove.io/computedomain-finalizer]}}
    cel: object.metadata.uid != vars.uid
