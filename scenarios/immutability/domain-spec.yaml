description: A domain's spec cannot be edited
behaviour: mnnvl
tags: [core]
steps:
  - apply: fixtures/pairs.yaml
  - expect: podcliques
    count: 4
  - patch: computedomain/demo-0-red
    merge: {spec: {numNodes: 2}}
    rejected: {code: 422, message: immutable}
