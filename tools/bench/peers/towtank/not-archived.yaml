steps:
  - apply: {apiVersion: webapp.towtank.test/v1, kind: Guestbook, metadata: {name: lobby}, spec: {}}
  - expect: configmap/lobby
    match: {data: {greeting: Welcome}}
  - absent: configmap/lobby-archive
