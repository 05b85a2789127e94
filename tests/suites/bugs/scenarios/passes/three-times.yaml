description: A fault strikes as often as it says
steps:
  - fault: {verb: create, kind: cm, name: a}
    respond: 500
    times: 3
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - expect: cm/a
