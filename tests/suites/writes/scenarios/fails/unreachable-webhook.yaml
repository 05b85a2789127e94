description: An unreachable webhook is no denial
timeout: 2s
steps:
  - controller: stop
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {size: 101}}
    rejected: {message: webhook}
