description: So does one that comes from a timer
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: blips, delay: 1500}}
  - absent: cm/a
    for: 20s
