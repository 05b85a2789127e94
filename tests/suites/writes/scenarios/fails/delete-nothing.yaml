description: A misspelt name deletes nothing
timeout: 2s
steps:
  - delete: widget/a
