description: A set whose domain's name is taken says so in a condition
behaviour: mnnvl
steps:
  - apply: ../fixtures/one-group.yaml
  - expect: computedomain/a-0-0-x
  - apply: ../fixtures/same-domain.yaml
  - expect: podcliqueset/a-0
    match: {status: {conditions: [{message: {$regex: a-0-0-x}}]}}
