description: A policy is in force at the next step
steps:
  - apply:
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: no-maps}
        spec:
          matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}
          validations: [{expression: "false", message: no maps}]
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: no-maps}
        spec: {policyName: no-maps, validationActions: [Deny]}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {}}
    rejected: {code: 422, message: no maps}
