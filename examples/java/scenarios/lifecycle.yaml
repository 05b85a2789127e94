description: A Notice has a ConfigMap that follows it, is put right, and goes with it
steps:
  - apply: {apiVersion: example.towtank.test/v1, kind: Notice, metadata: {name: lunch}, spec: {text: Soup today.}}
  - snapshot: published
    of: [notices, configmaps]
    # The SDK marks what it writes with an id that it draws at each start.
    drop: [metadata.annotations]
  - patch: notice/lunch
    merge: {spec: {text: No soup!}}
  - expect: notice/lunch
    match: {status: {observedGeneration: 2}}
  - patch: configmap/lunch
    merge: {data: {text: Free soup.}}
  - expect: configmap/lunch
    match: {data: {text: No soup!}}
  - delete: notice/lunch
  - absent: configmaps
