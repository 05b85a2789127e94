description: A controller that retries gets over each fault
cases:
  conflict: {respond: 409}
  throttled: {respond: 429}
  error: {respond: 500}
  lost: {respond: lost}
  crash: {respond: crash}
steps:
  - fault: {verb: create, kind: cm}
    respond: ${{ case.respond }}
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - expect: cm
    names: [a]
  - expect: widget/a
    match: {status: {phase: Ready}}
