description: Someone else's key survives a change to the wanted keys
behaviour: service-metadata
tags: [core]
cases:
  labels: {field: labels, minio: minioServiceLabels}
  annotations: {field: annotations, minio: minioServiceAnnotations}
steps:
  - apply: fixtures/tenant.yaml
  - expect: services
    names: [minio, store-console]
  - patch: service/minio
    merge: {metadata: {"${{ case.field }}": {mesh: joined}}}
    manager: mesh
  - patch: tenant/store
    merge: {spec: {serviceMetadata: {"${{ case.minio }}": {tier: silver}}}}
  - expect: service/minio
    match: {metadata: {"${{ case.field }}": {mesh: joined, tier: silver}}}
