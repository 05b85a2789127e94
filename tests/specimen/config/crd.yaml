apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.specimen.test}
spec:
  group: specimen.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wg]}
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
                behaviour: {type: string}
                size: {type: integer}
                delay: {type: integer}
            status:
              type: object
              properties:
                phase: {type: string}
                observedGeneration: {type: integer}
                count: {type: integer}
                child: {type: string}
