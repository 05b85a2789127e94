description: An object that lives for 20 ms straight after the write breaks a hold
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: blips}}
  - absent: cm/a
    for: 1s
