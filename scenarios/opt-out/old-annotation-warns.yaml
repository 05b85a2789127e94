description: The retired annotation draws a warning that names its replacement
behaviour: mnnvl
tags: [extended]
steps:
  - apply: fixtures/old-annotation.yaml
    warns: grove.io/mnnvl-group
  - expect: podclique/demo-0-worker
