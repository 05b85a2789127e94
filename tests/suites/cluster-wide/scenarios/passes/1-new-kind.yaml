description: A new kind works at once, and is garbage collected
steps:
  - apply:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: gadgets.specimen.test}
      spec:
        group: specimen.test
        scope: Namespaced
        names: {kind: Gadget, plural: gadgets}
        versions:
          - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
          - {name: v2, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
  - create: {apiVersion: specimen.test/v1, kind: Gadget, metadata: {name: g}}
  - capture: gadget/g
    path: metadata.uid
    as: uid
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x, ownerReferences: [{apiVersion: specimen.test/v1, kind: Gadget, name: g, uid: "${{ vars.uid }}"}]}, data: {}}
  - delete: gadget/g
  - absent: cm/x
