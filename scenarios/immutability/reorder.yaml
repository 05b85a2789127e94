description: Entries are paired by name, so they may change places
behaviour: mnnvl
tags: [core]
cases:
  cliques: {list: cliques, first: second}
  scaling-groups: {list: podCliqueScalingGroups, first: right}
steps:
  - apply: fixtures/pairs.yaml
  - expect: podcliques
    count: 4
  - capture: computedomains
    path: metadata.uid
    each: true
    as: uids
  - patch: podcliqueset/demo
    json:
      - {op: move, from: "/spec/template/${{ case.list }}/1", path: "/spec/template/${{ case.list }}/0"}
  - expect: podcliqueset/demo
    cel: object.spec.template[case.list][0].name == case.first
  - expect: computedomains
    names: [demo-0-red, demo-0-blue, demo-0-green]
    cel: objects.all(o, o.metadata.uid == vars.uids[o.metadata.name])
