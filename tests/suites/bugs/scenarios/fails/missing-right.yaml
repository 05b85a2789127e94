description: The controller lacks a right that steps have
timeout: 10s
steps:
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: by-admin}}
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: makes-secret}}
  - settle: {}
