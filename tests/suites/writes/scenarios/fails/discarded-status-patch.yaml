description: Also in a patch
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: idle, size: 2}}
  - patch: widget/a
    merge: {status: {phase: Ready}}
