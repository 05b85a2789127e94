description: A refused update lists every fault with its field path
behaviour: mnnvl
tags: [core]
steps:
  - apply: fixtures/pairs.yaml
  - expect: podcliques
    count: 4
  - patch: podcliqueset/demo
    json: &three-faults
      - {op: remove, path: /metadata/annotations/grove.io~1mnnvl-group}
      - {op: replace, path: /spec/template/cliques/1/annotations/grove.io~1mnnvl-group, value: red}
      - {op: add, path: /spec/template/cliques/2/annotations, value: {grove.io/mnnvl-group: red}}
    rejected: {code: 403, message: {$regex: 'metadata\.annotations[^;]*cannot be removed'}}
  - patch: podcliqueset/demo
    json: *three-faults
    rejected: {code: 403, message: {$regex: 'cliques\[1\]\.annotations[^;]*is immutable'}}
  - patch: podcliqueset/demo
    json: *three-faults
    rejected: {code: 403, message: {$regex: 'cliques\[2\]\.annotations[^;]*cannot be added'}}
