description: The controller outlives clean-up
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: releases}}
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: b}, spec: {behaviour: releases}}
  - expect: cm
    count: 2
  - delete: widget/a
  - expect: cm
    names: [b]
