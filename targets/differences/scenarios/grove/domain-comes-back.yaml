description: A deleted domain is made again
behaviour: mnnvl
steps:
  - apply: ../fixtures/one-group.yaml
  - expect: computedomain/a-0-0-x
  - patch: computedomain/a-0-0-x
    merge: {metadata: {finalizers: null}}
  - delete: computedomain/a-0-0-x
  - expect: computedomain/a-0-0-x
