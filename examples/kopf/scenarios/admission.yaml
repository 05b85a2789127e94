description: The language defaults to English, and an unknown one is refused
steps:
  - apply: fixtures/world.yaml
  - expect: greeting/world
    match: {spec: {language: en}}
  - patch: greeting/world
    merge: {spec: {language: tlh}}
    rejected: {code: 422, message: cannot greet in tlh}
