description: What the controller makes in answer to clean-up must go too
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: leaves-tomb}}
