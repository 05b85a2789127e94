apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notices.example.towtank.test}
spec:
  group: example.towtank.test
  scope: Namespaced
  names: {kind: Notice, plural: notices}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [text]
              properties:
                text: {type: string, pattern: "^[A-Z].*[.!]$"}
            status:
              type: object
              properties:
                observedGeneration: {type: integer}
