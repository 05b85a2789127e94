description: An edit to a Service is undone, and a deleted one comes back, with no change to the Tenant
behaviour: service-metadata
tags: [extended]
steps:
  - apply: fixtures/tenant.yaml
  - expect: services
    names: [minio, store-console]
  - patch: service/minio
    merge: {metadata: {labels: {tier: tin}}}
  - expect: service/minio
    match: {metadata: {labels: {tier: gold}}}
  - capture: service/store-console
    path: metadata.uid
    as: uid
  - delete: service/store-console
    wait: false
  - expect: service/store-console
    match: {metadata: {labels: {access: internal}}}
    cel: object.metadata.uid != vars.uid
