description: A write waits for an object that the controller has yet to make
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - patch: cm/a
    merge: {metadata: {labels: {seen: "yes"}}}
  - expect: cm/a
    match: {metadata: {labels: {seen: "yes"}}}
