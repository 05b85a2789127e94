description: A state that stays passes
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - expect: cm/a
    match: {data: {size: "2"}}
    for: 300ms
  - absent: cm/b
    for: 300ms
