description: Deleting a set removes everything that it made
behaviour: mnnvl
tags: [core]
cases:
  background: {propagation: Background}
  foreground: {propagation: Foreground}
steps:
  - apply: fixtures/scaling-group.yaml
  - expect: podcliques
    count: 8
  - expect: podcliqueset/demo
    match: {metadata: {finalizers: [grove.io/podcliqueset.grove.io]}}
  - delete: podcliqueset/demo
    propagation: ${{ case.propagation }}
  - absent: computedomains
  - absent: podcliquescalinggroups
  - absent: podcliques
