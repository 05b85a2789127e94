description: A Cluster needs a topology, an infrastructure or a control plane
behaviour: cluster-templates
tags: [core]
steps:
  - create: {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: shop}, spec: {paused: false}}
    rejected: {code: 422, message: spec.topology must be set}
