apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: greetings.example.towtank.test}
spec:
  group: example.towtank.test
  scope: Namespaced
  names: {kind: Greeting, plural: greetings}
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
              required: [name]
              properties:
                name: {type: string}
                language: {type: string}
            status:
              type: object
              properties:
                text: {type: string}
                kopf: {type: object, x-kubernetes-preserve-unknown-fields: true}
