description: A misspelt field is never absent
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - expect: widget/a
    match: {status: {phsae: {$absent: true}}}
