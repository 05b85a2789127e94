description: and the field
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: idle, size: 2}}
  - capture: widget/a
    path: status.phase
    as: phase
