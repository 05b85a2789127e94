description: A Guestbook gets a page, and its finalizer leaves an archive
steps:
  - apply: {apiVersion: webapp.towtank.test/v1, kind: Guestbook, metadata: {name: lobby}, spec: {greeting: Hello}}
  - snapshot: published
    of: [guestbooks.v1.webapp.towtank.test, configmaps]
  - delete: guestbook/lobby
  - snapshot: archived
    of: [guestbooks.v1.webapp.towtank.test, configmaps]
