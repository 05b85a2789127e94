description: A wanted key that is altered or deleted on the Service is restored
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
    merge: {metadata: {"${{ case.field }}": {tier: tin, zone: null}}}
  - name: Services need not be watched, so touch the Tenant
    patch: tenant/store
    merge: {metadata: {annotations: {example.test/touched: "true"}}}
  - expect: service/minio
    match: {metadata: {"${{ case.field }}": {tier: gold, zone: east}}}
