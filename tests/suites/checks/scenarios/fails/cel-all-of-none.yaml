description: Nor are they all in CEL
timeout: 2s
steps:
  - expect: widgets
    cel: objects.all(o, o.status.phase == "Ready")
