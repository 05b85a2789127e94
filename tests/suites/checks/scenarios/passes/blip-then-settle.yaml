description: A settle step allows it
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: blips}}
  - expect: cm/a
    settle: false
  - absent: cm/a
  - settle: {}
  - absent: cm/a
    for: 200ms
