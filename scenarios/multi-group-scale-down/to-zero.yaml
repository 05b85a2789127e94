description: Scaling to zero removes every domain
behaviour: mnnvl
tags: [extended]
steps:
  - apply: fixtures/two-groups.yaml
  - expect: computedomains
    count: 6
  - patch: podcliqueset/demo
    subresource: scale
    merge: {spec: {replicas: 0}}
  - absent: computedomains
  - absent: podcliques
  - patch: podcliqueset/demo
    subresource: scale
    merge: {spec: {replicas: 1}}
  - expect: computedomains
    names: [demo-0-workers, demo-0-encoders]
