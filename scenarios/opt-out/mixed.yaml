description: Cliques of one set inherit, override and withdraw side by side
behaviour: mnnvl
tags: [core]
steps:
  - apply: fixtures/mixed.yaml
  - expect: podcliques
    count: 6
  - expect: podclique/demo-0-inherits
    match: {metadata: {labels: {tier: front}}}
  - snapshot: made
    of: [computedomains, podcliquescalinggroups, podcliques]
    view: ../fixtures/mnnvl-view.yaml
