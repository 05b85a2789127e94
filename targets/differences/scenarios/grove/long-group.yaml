description: A group whose domain's name would pass 63 characters is refused
behaviour: mnnvl
steps:
  - create: ../fixtures/long-group.yaml
    rejected: {message: 63 characters}
