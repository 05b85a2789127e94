steps:
  - apply: {apiVersion: webapp.towtank.test/v1, kind: Guestbook, metadata: {name: lobby}, spec: {}}
  - expect: configmap/lobby
    match: {data: {greeting: Welcome}}
  - patch: guestbooks.v1.webapp.towtank.test/lobby
    merge: {spec: {greeting: Hello}}
  - expect: configmap/lobby
    match: {data: {greeting: Hello}}
