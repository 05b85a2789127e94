description: So does its output
timeout: 2s
steps:
  - exec: [echo, hello]
    stdout: goodbye
