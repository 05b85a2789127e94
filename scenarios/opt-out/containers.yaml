description: Each GPU container and GPU init container gets the claim, and no other does
behaviour: mnnvl
tags: [core]
steps:
  - apply: fixtures/containers.yaml
  - expect: podcliques
    count: 3
  - snapshot: claims
    of: [podcliques]
    view: ../fixtures/mnnvl-view.yaml
