description: A bound on writes
timeout: 10s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: counts-up, size: 5}}
  - settle: {maxWrites: 3}
