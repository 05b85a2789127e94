steps:
  - simulate: {kind: pods, labels: {job-name: once}}
    state: failed
  - apply: ../fixtures/job.yaml
  - expect: job/once
    match: {status: {conditions: [{type: Failed, status: "True"}]}}
    timeout: 1ms
