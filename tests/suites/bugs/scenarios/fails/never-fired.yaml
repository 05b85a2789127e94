description: A fault that never fires tested nothing
timeout: 2s
steps:
  - fault: {verb: delete, kind: cm}
    respond: 500
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
