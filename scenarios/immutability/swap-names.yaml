description: Two cliques cannot trade groups by trading names
behaviour: mnnvl
tags: [core]
steps:
  - apply: fixtures/pairs.yaml
  - expect: podcliques
    count: 4
  - patch: podcliqueset/demo
    json:
      - {op: replace, path: /spec/template/cliques/0/name, value: second}
      - {op: replace, path: /spec/template/cliques/1/name, value: first}
    rejected: {code: 403, message: is immutable}
