description: A misspelt namespace is never empty
timeout: 2s
steps:
  - absent: {kind: cm, namespace: nowhere}
