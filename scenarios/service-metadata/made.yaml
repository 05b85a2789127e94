description: A Tenant gets its two Services, with the labels and annotations that it asks for
behaviour: service-metadata
tags: [core]
steps:
  - apply: fixtures/tenant.yaml
  - expect: services
    names: [minio, store-console]
  - snapshot: services
    of: [services]
    keep:
      - metadata.labels
      - metadata.annotations
      - metadata.ownerReferences[*].kind
      - metadata.ownerReferences[*].name
      - metadata.ownerReferences[*].controller
      - spec.selector
  - delete: tenant/store
  - absent: services
