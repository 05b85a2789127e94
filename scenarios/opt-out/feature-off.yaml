description: With the feature off, a group is refused at any layer
behaviour: mnnvl
tags: [core]
settings: {mnnvl: "false"}
cases:
  set: {set: shared, group: &unset {$absent: true}, clique: *unset}
  group: {set: *unset, group: shared, clique: *unset}
  clique: {set: *unset, group: *unset, clique: shared}
steps:
  - create: ../fixtures/three-layers.yaml
    rejected: {code: 403, message: MNNVL is not enabled}
