description: It must exist
timeout: 2s
steps:
  - exec: [no-such-program]
