description: A restart changes nothing
steps:
  - apply: fixtures/world.yaml
  - expect: greeting/world
    match: {status: {text: "Hello, world!"}}
  - settle: {}
  - controller: restart
  - settle: {maxWrites: 0}
