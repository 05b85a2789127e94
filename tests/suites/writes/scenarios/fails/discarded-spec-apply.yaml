description: A status apply cannot change the spec
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: idle, size: 2}}
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {size: 3}, status: {phase: Ready}}
    subresource: status
