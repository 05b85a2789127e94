description: Other annotations may come, change and go at every layer
behaviour: mnnvl
tags: [core]
steps:
  - apply: fixtures/pairs.yaml
  - expect: podcliques
    count: 4
  - patch: podcliqueset/demo
    json:
      - {op: add, path: /metadata/annotations/note, value: one}
      - {op: add, path: /spec/template/podCliqueScalingGroups/0/annotations/note, value: one}
      - {op: add, path: /spec/template/cliques/0/annotations/note, value: one}
  - expect: podclique/demo-0-first
    match: {metadata: {annotations: {note: one}}}
  - patch: podcliqueset/demo
    json:
      - {op: replace, path: /metadata/annotations/note, value: two}
      - {op: replace, path: /spec/template/podCliqueScalingGroups/0/annotations/note, value: two}
      - {op: replace, path: /spec/template/cliques/0/annotations/note, value: two}
  - expect: podcliquescalinggroup/demo-0-left
    match: {metadata: {annotations: {note: two}}}
  - patch: podcliqueset/demo
    json:
      - {op: remove, path: /metadata/annotations/note}
      - {op: remove, path: /spec/template/podCliqueScalingGroups/0/annotations/note}
      - {op: remove, path: /spec/template/cliques/0/annotations/note}
  - expect: podcliqueset/demo
    match: {metadata: {annotations: {note: {$absent: true}, grove.io/mnnvl-group: shared}}}
