description: A key that is removed from the Tenant, with no other change, goes; so does the last one
behaviour: service-metadata
tags: [core]
cases:
  labels: {field: labels, minio: minioServiceLabels, console: consoleServiceLabels}
  annotations: {field: annotations, minio: minioServiceAnnotations, console: consoleServiceAnnotations}
steps:
  - apply: fixtures/tenant.yaml
  - expect: services
    names: [minio, store-console]
  - patch: tenant/store
    merge: {spec: {serviceMetadata: {"${{ case.minio }}": {zone: null}}}}
  - expect: service/minio
    match: {metadata: {"${{ case.field }}": {zone: {$absent: true}, tier: gold}}}
  - patch: tenant/store
    merge: {spec: {serviceMetadata: {"${{ case.console }}": null}}}
  - expect: service/store-console
    match: {metadata: {"${{ case.field }}": {access: {$absent: true}}}}
