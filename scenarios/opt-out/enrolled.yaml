description: The nearest layer with the annotation names a group, so the clique joins it
behaviour: mnnvl
tags: [core]
# A case is named after what stands on the set, the scaling group and the clique.
# enrolled.yaml and withdrawn.yaml together have all 27 combinations.
cases:
  unset-unset-named: {set: &unset {$absent: true}, group: *unset, clique: inner, winner: inner}
  unset-none-named: {set: *unset, group: none, clique: inner, winner: inner}
  unset-named-unset: {set: *unset, group: middle, clique: *unset, winner: middle}
  unset-named-named: {set: *unset, group: middle, clique: inner, winner: inner}
  none-unset-named: {set: none, group: *unset, clique: inner, winner: inner}
  none-none-named: {set: none, group: none, clique: inner, winner: inner}
  none-named-unset: {set: none, group: middle, clique: *unset, winner: middle}
  none-named-named: {set: none, group: middle, clique: inner, winner: inner}
  named-unset-unset: {set: outer, group: *unset, clique: *unset, winner: outer}
  named-unset-named: {set: outer, group: *unset, clique: inner, winner: inner}
  named-none-named: {set: outer, group: none, clique: inner, winner: inner}
  named-named-unset: {set: outer, group: middle, clique: *unset, winner: middle}
  named-named-named: {set: outer, group: middle, clique: inner, winner: inner}
steps:
  - apply: ../fixtures/three-layers.yaml
  - expect: podclique/demo-0-pool-0-worker
    match:
      spec:
        podSpec:
          resourceClaims:
            $exact: [{name: mnnvl-claim, resourceClaimTemplateName: "demo-0-${{ case.winner }}"}]
          containers:
            - {name: main, resources: {claims: {$exact: [{name: mnnvl-claim}]}}}
  - expect: computedomains
    names: ["demo-0-${{ case.winner }}"]
