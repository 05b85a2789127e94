steps:
  - apply: {apiVersion: webapp.towtank.test/v1, kind: Guestbook, metadata: {name: lobby}, spec: {}}
  - expect: configmap/lobby
    match: {data: {greeting: Welcome}}
  - patch: guestbooks.v1.webapp.towtank.test/lobby
    merge: {spec: {greeting: <b>Hello</b>}}
    rejected: {message: must be plain text}
