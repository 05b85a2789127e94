description: One ready object of three is not all
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: b}, spec: {behaviour: idle}}
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: c}, spec: {behaviour: idle}}
  - expect: widgets
    all: {status: {phase: Ready}}
