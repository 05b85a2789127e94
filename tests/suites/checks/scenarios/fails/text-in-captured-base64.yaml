steps:
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {pw: hunter2}}
  - capture: secret/a
    path: data
    as: before
  - expect: secret/a
    cel: vars.before.pw != "hunter2"
