description: A later true check does not hide a false one
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - expect: cm/a
    match: {data: {size: "9"}}
  - expect: cm/a
    match: {data: {size: "2"}}
