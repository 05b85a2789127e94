description: A clique cannot be added, removed or renamed
behaviour: mnnvl
tags: [core]
cases:
  add:
    operation:
      op: add
      path: /spec/template/cliques/-
      value: {name: fifth, spec: {roleName: fifth, replicas: 1, podSpec: {containers: [{name: main, image: demo}]}}}
  remove:
    operation: {op: remove, path: /spec/template/cliques/0}
  rename:
    operation: {op: replace, path: /spec/template/cliques/0/name, value: renamed}
steps:
  - apply: fixtures/pairs.yaml
  - expect: podcliques
    count: 4
  - patch: podcliqueset/demo
    json: ["${{ case.operation }}"]
    rejected: {code: 403, message: clique composition}
  - expect: podcliqueset/demo
    cel: object.spec.template.cliques.map(c, c.name) == ["first", "second", "third", "fourth"]
