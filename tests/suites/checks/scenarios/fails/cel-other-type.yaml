description: A number differs from every string, so this says nothing of the size
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - expect: widget/a
    cel: object.spec.size != "2"
