description: The ConfigMap follows its Greeting, and goes with it
steps:
  - apply: fixtures/world.yaml
  - snapshot: created
    of: [greetings, configmaps]
    drop: [metadata.annotations]
  - patch: greeting/world
    merge: {spec: {language: fr}}
  - expect: configmap/world
    match: {data: {text: "Bonjour, world!"}}
  - delete: greeting/world
  - absent: configmaps
