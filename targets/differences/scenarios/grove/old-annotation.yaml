description: The retired annotation draws a warning
behaviour: mnnvl
steps:
  - create: ../../../../scenarios/opt-out/fixtures/old-annotation.yaml
    warns: grove.io/mnnvl-group
