description: A deleted domain is made again
behaviour: mnnvl
steps:
  - apply: ../fixtures/one-group.yaml
  - expect: computedomain/a-0-0-x
  - expect: podcliques
    count: 1
  # A retry that is left from the set's creation would make it again by chance.
  - controller: restart
  - patch: computedomain/a-0-0-x
    merge: {metadata: {finalizers: null}}
  - delete: computedomain/a-0-0-x
  - expect: computedomain/a-0-0-x
