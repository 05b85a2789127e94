description: A controller that does not retry
timeout: 2s
steps:
  - fault: {verb: create, kind: cm}
    respond: 500
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: gives-up, size: 1}}
  - expect: cm/a
