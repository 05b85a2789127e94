steps:
  - apply:
      apiVersion: batch/v1
      kind: CronJob
      metadata: {name: yearly}
      spec:
        schedule: 0 0 1 1 *
        jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
  - patch: cronjob/yearly
    subresource: status
    merge: {status: {lastScheduleTime: "2020-01-01T00:00:00Z"}}
  - expect: jobs
    count: 1
    all: {status: {succeeded: 1}}
