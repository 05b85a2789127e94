description: A Guestbook is archived when its time is up, and the operator is still the leader a year later
steps:
  - apply:
      apiVersion: webapp.towtank.test/v1
      kind: Guestbook
      metadata: {name: party, annotations: {webapp.towtank.test/ttl: 12h}}
      spec: {greeting: Hello}
  - expect: configmap/party
    for: 11h59m
  - advance: 2m
  - expect: configmaps
    names: [party-archive]
  - advance: 365d
  - apply: {apiVersion: webapp.towtank.test/v1, kind: Guestbook, metadata: {name: lobby}, spec: {greeting: Hello}}
  - expect: configmap/lobby
