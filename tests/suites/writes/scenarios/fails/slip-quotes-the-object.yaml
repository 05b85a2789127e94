description: The answer to a misspelt field quotes the right one too
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - patch: widget/a
    merge: {spec: {szie: -1}}
    rejected: {message: size}
