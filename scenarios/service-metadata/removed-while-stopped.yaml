description: A key that is removed while the operator is down goes once it is back
behaviour: service-metadata
tags: [core]
steps:
  - apply: fixtures/tenant.yaml
  - expect: services
    names: [minio, store-console]
  - controller: stop
  - patch: tenant/store
    merge: {spec: {serviceMetadata: {minioServiceLabels: {zone: null}, consoleServiceAnnotations: null}}}
  - controller: start
  - expect: service/minio
    match: {metadata: {labels: {zone: {$absent: true}, tier: gold}, annotations: {zone: east}}}
  - expect: service/store-console
    match: {metadata: {labels: {access: internal}, annotations: {access: {$absent: true}}}}
