description: The annotation cannot be added at any layer
behaviour: mnnvl
tags: [core]
cases:
  set: {set: &unset {$absent: true}, group: *unset, clique: *unset, at: /metadata, to: shared}
  set-none: {set: *unset, group: *unset, clique: *unset, at: /metadata, to: none}
  group: {set: *unset, group: *unset, clique: *unset, at: /spec/template/podCliqueScalingGroups/0, to: shared}
  group-none: {set: *unset, group: *unset, clique: *unset, at: /spec/template/podCliqueScalingGroups/0, to: none}
  clique: {set: *unset, group: *unset, clique: *unset, at: /spec/template/cliques/0, to: shared}
  clique-none: {set: *unset, group: *unset, clique: *unset, at: /spec/template/cliques/0, to: none}
steps:
  - apply: ../fixtures/three-layers.yaml
  - expect: podclique/demo-0-pool-0-worker
  - capture: podcliqueset/demo
    path: spec
    as: spec
  - patch: podcliqueset/demo
    json:
      - {op: add, path: "${{ case.at }}/annotations", value: {grove.io/mnnvl-group: "${{ case.to }}"}}
    rejected: {code: 403, message: cannot be added after creation}
  - name: the stored set is as it was
    expect: podcliqueset/demo
    match:
      metadata: {annotations: {grove.io/mnnvl-group: "${{ case.set }}"}}
      spec: {$exact: "${{ vars.spec }}"}
