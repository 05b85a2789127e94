description: A misspelt kind is never absent
timeout: 2s
steps:
  - absent: widgtes
