description: Its exit code counts
timeout: 2s
steps:
  - exec: [sh, -c, "echo why >&2; exit 4"]
