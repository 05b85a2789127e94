description: Dropping a scaling group does not take its annotation away
behaviour: mnnvl
tags: [core]
steps:
  - apply: fixtures/pairs.yaml
  - expect: podcliques
    count: 4
  - patch: podcliqueset/demo
    json:
      - {op: remove, path: /spec/template/podCliqueScalingGroups/0}
    rejected: {code: 403}
  - expect: computedomains
    names: [demo-0-red, demo-0-blue, demo-0-green]
