description: The operator accepts a Guestbook, stops writing, and lets it be deleted
steps:
  # Each step also fails if the operator exits, loops, or is refused by its roles.
  - apply: fixtures/guestbook.yaml
  - expect: guestbooks.v1.webapp.towtank.test/guestbook-sample
    match:
      spec:
        greeting: Hello
  # To record what the operator made of it, add the kinds that it creates and run `towtank run --update`:
  # - snapshot: created
  #   of: [guestbooks.v1.webapp.towtank.test]
  - name: its finalizers are released
    delete: guestbooks.v1.webapp.towtank.test/guestbook-sample
  - absent: guestbooks.v1.webapp.towtank.test
