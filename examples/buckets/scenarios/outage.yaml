description: While the cloud refuses, the status says so, and then the bucket is made
steps:
  - include: fixtures/cloud.yaml
  - name: outage
    fault: {calls: cloud, method: POST}
    respond: 503
    times: always
  - apply: fixtures/bucket.yaml
  - expect: bucket/photos
    match: {status: {error: the cloud answered 503 Service Unavailable}}
  - expect: {metric: controller_runtime_reconcile_errors_total, labels: {controller: bucket}, since: outage}
    cel: object.value > 1
  - name: recovery
    clear: outage
  - expect: bucket/photos
    match: {status: {id: b-1, error: null}}
  - absent: {log: {level: error}, since: recovery}
