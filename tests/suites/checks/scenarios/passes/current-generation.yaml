description: A wait can require the status to be for the latest spec
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - patch: widget/a
    merge: {spec: {size: 5}}
  - expect: widget/a
    cel: object.status.observedGeneration == 2 && object.metadata.generation == 2
