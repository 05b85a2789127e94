description: With the feature off, a set that enrols nothing still gets its cliques
behaviour: mnnvl
tags: [core]
settings: {mnnvl: "false"}
cases:
  none: {set: none, group: none, clique: none}
  unset: {set: &unset {$absent: true}, group: *unset, clique: *unset}
steps:
  - apply: ../fixtures/three-layers.yaml
  - expect: podclique/demo-0-pool-0-worker
    match:
      spec:
        podSpec:
          resourceClaims: []
          containers:
            - {name: main, resources: {claims: []}}
  - absent: computedomains
