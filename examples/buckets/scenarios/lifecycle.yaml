description: A bucket is made once, and deleted with its object
steps:
  - include: fixtures/cloud.yaml
    with: {id: b-42}
  - apply: fixtures/bucket.yaml
  - expect: bucket/photos
    match: {status: {id: b-42}}
  - expect: {log: {msg: created the bucket, id: b-42}}
    count: 1
  - absent: {calls: cloud, method: DELETE}
  - delete: bucket/photos
  - snapshot: calls
    of: [{calls: cloud, method: POST}, {calls: cloud, method: DELETE}]
