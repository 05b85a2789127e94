description: A value that is empty or not a DNS label is refused at any layer
behaviour: mnnvl
tags: [core]
cases:
  empty-on-set: {set: "", group: &unset {$absent: true}, clique: *unset, message: must not be empty}
  empty-on-group: {set: *unset, group: "", clique: *unset, message: must not be empty}
  empty-on-clique: {set: *unset, group: *unset, clique: "", message: must not be empty}
  spaces-on-set: {set: two words, group: *unset, clique: *unset, message: not a valid DNS-1123 label}
  capital-none-on-group: {set: *unset, group: None, clique: *unset, message: not a valid DNS-1123 label}
  underscore-on-clique: {set: *unset, group: *unset, clique: a_b, message: not a valid DNS-1123 label}
  dot-on-set: {set: a.b, group: *unset, clique: *unset, message: not a valid DNS-1123 label}
  leading-dash-on-group: {set: *unset, group: -a, clique: *unset, message: not a valid DNS-1123 label}
  trailing-dash-on-clique: {set: *unset, group: *unset, clique: a-, message: not a valid DNS-1123 label}
steps:
  - create: ../fixtures/three-layers.yaml
    rejected: {code: 403, message: "${{ case.message }}"}
  - absent: podcliquesets
