description: It is ended at the timeout
timeout: 2s
steps:
  - exec: [sleep, "60"]
