description: An expression keeps waiting for a field that comes after 2 s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: late, delay: 2000}}
  - expect: widget/a
    cel: object.status.count == 1
