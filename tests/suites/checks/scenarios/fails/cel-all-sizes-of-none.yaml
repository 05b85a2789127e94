description: The size of a field says nothing of how many objects there are
timeout: 2s
steps:
  - expect: widgets
    cel: objects.all(o, size(o.metadata.finalizers) > 0)
