description: A command in the Pod mounts the bucket, once the Pod can
cases:
  websocket: {spdy: "false"}
  spdy: {spdy: "true"}
settings:
  spdy: ${{ case.spdy }}
steps:
  - include: fixtures/cloud.yaml
  - apply:
      - fixtures/bucket.yaml
      - {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: app}]}}
  - stub: {calls: pods/exec, pod: web, command: mount-bucket}
    respond: {exitCode: 2, stderr: no such device}
  - patch: bucket/photos
    merge: {spec: {mountIn: web}}
  - expect: bucket/photos
    match: {status: {error: "command terminated with exit code 2: no such device"}}
  - stub: {calls: pods/exec, pod: web, command: mount-bucket, stdin: b-1}
    respond: {stdout: /mnt/photos}
  - expect: bucket/photos
    match: {status: {mountedAt: /mnt/photos, error: null}}
