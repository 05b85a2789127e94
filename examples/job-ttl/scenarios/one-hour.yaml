description: A finished Job stays for its hour, and no longer
# One timer needs no fine steps.
clockStep: 5m
steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: demo}
      spec:
        ttlSecondsAfterFinished: 3600
        template: {spec: {restartPolicy: Never, containers: [{name: main, image: demo}]}}
  - capture: job/demo
    path: metadata.creationTimestamp
    as: now
  - patch: job/demo
    subresource: status
    merge:
      status:
        startTime: ${{ vars.now }}
        conditions:
          - {type: FailureTarget, status: "True", lastTransitionTime: "${{ vars.now }}"}
          - {type: Failed, status: "True", lastTransitionTime: "${{ vars.now }}"}
  - advance: 59m
  - expect: job/demo
  - advance: 2m
  - absent: job/demo
