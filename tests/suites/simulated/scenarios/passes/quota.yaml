steps:
  - apply:
      - {apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: "1"}}}
      - ../fixtures/pod.yaml
  - create: {apiVersion: v1, kind: Pod, metadata: {name: second}, spec: {containers: [{name: c, image: i}]}}
    rejected: {message: exceeded quota}
