description: The annotation cannot be removed at any layer
behaviour: mnnvl
tags: [core]
cases:
  set: {set: shared, group: &unset {$absent: true}, clique: *unset, at: /metadata}
  set-none: {set: none, group: *unset, clique: *unset, at: /metadata}
  group: {set: *unset, group: shared, clique: *unset, at: /spec/template/podCliqueScalingGroups/0}
  group-none: {set: *unset, group: none, clique: *unset, at: /spec/template/podCliqueScalingGroups/0}
  clique: {set: *unset, group: *unset, clique: shared, at: /spec/template/cliques/0}
  clique-none: {set: *unset, group: *unset, clique: none, at: /spec/template/cliques/0}
steps:
  - apply: ../fixtures/three-layers.yaml
  - expect: podclique/demo-0-pool-0-worker
  - capture: podcliqueset/demo
    path: spec
    as: spec
  - patch: podcliqueset/demo
    json:
      - {op: remove, path: "${{ case.at }}/annotations/grove.io~1mnnvl-group"}
    rejected: {code: 403, message: cannot be removed after creation}
  - name: the stored set is as it was
    expect: podcliqueset/demo
    match:
      metadata: {annotations: {grove.io/mnnvl-group: "${{ case.set }}"}}
      spec: {$exact: "${{ vars.spec }}"}
