description: A domain that a user deletes is held until its index is scaled away
behaviour: mnnvl
tags: [core]
steps:
  - apply: fixtures/two-groups.yaml
  - expect: computedomains
    count: 6
  - delete: computedomain/demo-2-workers
    wait: false
  - expect: computedomain/demo-2-workers
    match:
      metadata:
        deletionTimestamp: {$present: true}
        finalizers: [grove.io/computedomain-finalizer]
  - patch: podcliqueset/demo
    subresource: scale
    merge: {spec: {replicas: 2}}
  - expect: computedomains
    names: [demo-0-workers, demo-0-encoders, demo-1-workers, demo-1-encoders]
