description: An evaluation error satisfies no negation
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: idle, size: 2}}
  - expect: widget/a
    cel: "!(object.status.count > 5)"
