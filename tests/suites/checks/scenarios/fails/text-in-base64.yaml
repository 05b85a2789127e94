steps:
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {config: "password: hunter2"}}
  - expect: secret/a
    cel: "!object.data.config.contains('password')"
