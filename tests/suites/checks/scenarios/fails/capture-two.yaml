description: A capture needs exactly one object
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: b}, spec: {size: 3}}
  - capture: widgets
    path: spec.size
    as: size
