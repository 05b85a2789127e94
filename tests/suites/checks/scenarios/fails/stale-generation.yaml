description: An old status does not satisfy it
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - settle: {}
  - patch: widget/a
    merge: {spec: {behaviour: idle}}
  - expect: widget/a
    cel: object.status.observedGeneration == object.metadata.generation
