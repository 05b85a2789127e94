description: A controller that forgets what it made
cases:
  lost: {respond: lost}
  crash: {respond: crash}
timeout: 2s
steps:
  - fault: {verb: create, kind: cm}
    respond: ${{ case.respond }}
  - apply: {apiVersion: specimen.test/v1, kind: Widget, metadata: {name: a}, spec: {behaviour: duplicates}}
  - expect: widget/a
    match: {status: {phase: Ready}}
    timeout: 10s
  - expect: cm
    cel: objects.size() == 1
