description: Faults leave other scenarios alone
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: gives-up}}
  - expect: cm/a
