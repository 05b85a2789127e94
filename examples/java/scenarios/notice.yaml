description: The operator accepts a Notice, stops writing, and lets it be deleted
steps:
  # Each step also fails if the operator exits, loops, or is refused by its roles.
  - apply: fixtures/notice.yaml
  - expect: notices.example.towtank.test/sample
    match:
      spec:
        text: A!
  # To record what the operator made of it, add the kinds that it creates and run `towtank run --update`:
  # - snapshot: created
  #   of: [notices.example.towtank.test]
  - name: its finalizers are released
    delete: notices.example.towtank.test/sample
  - absent: notices.example.towtank.test
