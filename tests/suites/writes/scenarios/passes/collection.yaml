description: Each propagation policy does what it says
cases:
  background: {policy: Background, left: 0}
  foreground: {policy: Foreground, left: 0}
  orphan: {policy: Orphan, left: 1}
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - expect: cm/a
  - delete: widget/a
    propagation: ${{ case.policy }}
  - expect: cm
    count: ${{ case.left }}
