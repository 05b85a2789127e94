description: A misspelt field is not the rejection that was meant
timeout: 2s
steps:
  - create: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {szie: 101}}
    rejected: {code: 400}
