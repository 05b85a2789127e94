description: Nor in a built-in kind
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - expect: cm/a
    match: {imutable: null}
