description: The retired grove.io/auto-mnnvl enrols nothing
behaviour: mnnvl
tags: [core]
steps:
  - apply: fixtures/old-annotation.yaml
  - expect: podclique/demo-0-worker
    match:
      spec:
        podSpec:
          resourceClaims: []
          containers:
            - {name: main, resources: {claims: []}}
  - absent: computedomains
