description: A new key and a new value reach the Service that they are for
behaviour: service-metadata
tags: [core]
cases:
  labels: {field: labels, minio: minioServiceLabels}
  annotations: {field: annotations, minio: minioServiceAnnotations}
steps:
  - apply: fixtures/tenant.yaml
  - expect: services
    names: [minio, store-console]
  - patch: tenant/store
    merge: {spec: {serviceMetadata: {"${{ case.minio }}": {tier: silver, rack: a}}}}
  - expect: service/minio
    match: {metadata: {"${{ case.field }}": {tier: silver, rack: a, zone: east}}}
  - expect: service/store-console
    match: {metadata: {"${{ case.field }}": {access: internal, tier: {$absent: true}}}}
