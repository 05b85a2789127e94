description: It never comes
timeout: 2s
steps:
  - expect: widget/a
