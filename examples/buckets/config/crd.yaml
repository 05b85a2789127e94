apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: buckets.example.towtank.test}
spec:
  group: example.towtank.test
  scope: Namespaced
  names: {kind: Bucket, plural: buckets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                mountIn: {type: string, description: The Pod in which the bucket is mounted.}
            status:
              type: object
              properties:
                id: {type: string}
                mountedAt: {type: string}
                error: {type: string}
