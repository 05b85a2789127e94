description: The second crash strikes a controller that is at work, but not yet ready
settings: {webhookDelay: "500"}
steps:
  - fault: {verb: create, kind: cm}
    respond: crash
  - fault: {verb: patch, kind: widgets}
    respond: crash
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: plain, size: 2}}
  - expect: widget/a
    match: {status: {phase: Ready}}
