steps:
  - simulate: {kind: pods, labels: {job-name: once}}
    state: failed
  - apply: ../fixtures/job.yaml
  - expect: job/once
    match: {status: {conditions: [{type: Failed, status: "True"}]}}
    timeout: 1ms
  - simulate: {kind: pods, labels: {job-name: restarts}}
    state: failed
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: restarts}
      spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: c, image: i}]}}}
  - expect: job/restarts
    match: {status: {conditions: [{type: Failed, status: "True"}]}}
    timeout: 1ms
