description: A Gadget's size reaches its ConfigMap
cases:
  small: {size: 1}
  large: {size: 100}
steps:
  - apply: {apiVersion: gadgets.test/v1, kind: Gadget, metadata: {name: demo}, spec: {habit: plain, size: "${{ case.size }}"}}
  - snapshot: made
    of: [configmaps]
    keep: [data]
