description: Someone else's key survives a reconcile
behaviour: service-metadata
tags: [core]
cases:
  labels: {field: labels}
  annotations: {field: annotations}
steps:
  - apply: fixtures/tenant.yaml
  - expect: services
    names: [minio, store-console]
  - patch: service/minio
    merge: {metadata: {"${{ case.field }}": {mesh: joined}}}
    manager: mesh
  - name: Services need not be watched, so touch the Tenant
    patch: tenant/store
    merge: {metadata: {annotations: {example.test/touched: "true"}}}
  - expect: service/minio
    match: {metadata: {"${{ case.field }}": {mesh: joined, tier: gold}}}
    for: 200ms
