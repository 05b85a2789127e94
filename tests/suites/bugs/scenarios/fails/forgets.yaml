description: A controller that cleans up on an event
timeout: 2s
steps:
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: forgets}}
  - fault: {verb: watch, kind: widgets}
    respond: missed
  - delete: widget/a
  - absent: cm/a
