description: With a third party that keeps applying its key, the Service comes to rest
behaviour: service-metadata
tags: [core]
cases:
  labels: {field: labels}
  annotations: {field: annotations}
steps:
  - apply: fixtures/tenant.yaml
  - expect: services
    names: [minio, store-console]
  - &third-party
    apply:
      apiVersion: v1
      kind: Service
      metadata: {name: minio, "${{ case.field }}": {mesh: joined}}
    manager: mesh
  - capture: service/minio
    path: metadata.resourceVersion
    as: version
  - name: Services need not be watched, so touch the Tenant
    patch: tenant/store
    merge: {metadata: {annotations: {example.test/touched: "true"}}}
  - settle: {}
  - *third-party
  - expect: service/minio
    match: {metadata: {resourceVersion: "${{ vars.version }}", "${{ case.field }}": {mesh: joined}}}
    for: 200ms
