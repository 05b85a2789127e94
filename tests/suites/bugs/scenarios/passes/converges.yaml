description: Forty writes that come to an end are no loop
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: counts-up, size: 40}}
  - expect: widget/a
    match: {status: {count: 40, phase: Ready}}
