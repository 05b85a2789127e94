description: A new leader writes nothing, and makes good what its watch has missed
steps:
  - apply: {apiVersion: webapp.towtank.test/v1, kind: Guestbook, metadata: {name: lobby}, spec: {greeting: Hello}}
  - settle: {}
  - controller: restart
  - settle: {maxWrites: 0}
  - expect: {kind: leases, namespace: guestbook-system}
    count: 1
  - fault: {verb: watch, kind: configmaps}
    respond: missed
  - patch: configmap/lobby
    merge: {data: {greeting: Goodbye}}
  - expect: configmap/lobby
    match: {data: {greeting: Hello}}
