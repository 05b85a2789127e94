description: The nearest layer with the annotation says none, or no layer has it, so there is no domain
behaviour: mnnvl
tags: [core]
# A case is named after what stands on the set, the scaling group and the clique.
# enrolled.yaml and withdrawn.yaml together have all 27 combinations.
cases:
  unset-unset-unset: {set: &unset {$absent: true}, group: *unset, clique: *unset}
  unset-unset-none: {set: *unset, group: *unset, clique: none}
  unset-none-unset: {set: *unset, group: none, clique: *unset}
  unset-none-none: {set: *unset, group: none, clique: none}
  unset-named-none: {set: *unset, group: middle, clique: none}
  none-unset-unset: {set: none, group: *unset, clique: *unset}
  none-unset-none: {set: none, group: *unset, clique: none}
  none-none-unset: {set: none, group: none, clique: *unset}
  none-none-none: {set: none, group: none, clique: none}
  none-named-none: {set: none, group: middle, clique: none}
  named-unset-none: {set: outer, group: *unset, clique: none}
  named-none-unset: {set: outer, group: none, clique: *unset}
  named-none-none: {set: outer, group: none, clique: none}
  named-named-none: {set: outer, group: middle, clique: none}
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
