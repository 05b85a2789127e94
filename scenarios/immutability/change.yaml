description: The annotation cannot change at any layer, to or from none either
behaviour: mnnvl
tags: [core]
cases:
  set: {set: shared, group: &unset {$absent: true}, clique: *unset, at: /metadata, to: other}
  set-to-none: {set: shared, group: *unset, clique: *unset, at: /metadata, to: none}
  set-from-none: {set: none, group: *unset, clique: *unset, at: /metadata, to: shared}
  group: {set: *unset, group: shared, clique: *unset, at: /spec/template/podCliqueScalingGroups/0, to: other}
  group-to-none: {set: *unset, group: shared, clique: *unset, at: /spec/template/podCliqueScalingGroups/0, to: none}
  group-from-none: {set: *unset, group: none, clique: *unset, at: /spec/template/podCliqueScalingGroups/0, to: shared}
  clique: {set: *unset, group: *unset, clique: shared, at: /spec/template/cliques/0, to: other}
  clique-to-none: {set: *unset, group: *unset, clique: shared, at: /spec/template/cliques/0, to: none}
  clique-from-none: {set: *unset, group: *unset, clique: none, at: /spec/template/cliques/0, to: shared}
steps:
  - apply: ../fixtures/three-layers.yaml
  - expect: podclique/demo-0-pool-0-worker
  - capture: podcliqueset/demo
    path: spec
    as: spec
  - patch: podcliqueset/demo
    json:
      - {op: replace, path: "${{ case.at }}/annotations/grove.io~1mnnvl-group", value: "${{ case.to }}"}
    rejected: {code: 403, message: is immutable}
  - name: the stored set is as it was
    expect: podcliqueset/demo
    match:
      metadata: {annotations: {grove.io/mnnvl-group: "${{ case.set }}"}}
      spec: {$exact: "${{ vars.spec }}"}
