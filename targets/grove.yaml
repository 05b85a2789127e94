# Grove (ai-dynamo/grove), as its chart runs it: with leader election and certificates of its own.
# GROVE_CHECKOUT is a checkout, and GROVE_BINARY the operator built from it. Both are absolute paths. Needs helm.
claims: [mnnvl]
deviations:
  multi-group-scale-down/domain-comes-back: {step: 8, reason: Grove does not watch ComputeDomains}
  multi-group-scale-down/name-clash: {step: 4, reason: "Grove reports the clash in status.lastErrors, not in a condition"}
  multi-group-scale-down/to-zero: {step: 4, reason: "Grove returns early when no domain is wanted, and leaves them all"}
  opt-out/long-group: {step: 1, reason: Grove checks only that the group's own name is a DNS label}
  opt-out/old-annotation-refused: {step: 1, reason: Grove ignores the old annotation and has no switch to refuse it}
  opt-out/old-annotation-warns: {step: 1, reason: Grove ignores the old annotation}
install:
  - ${{ env.GROVE_CHECKOUT }}/operator/api/core/v1alpha1/crds
  - ${{ env.GROVE_CHECKOUT }}/scheduler/api/core/v1alpha1/crds
  - ../operator/config/crds/resource.nvidia.com_computedomains.yaml
  - helm:
      chart: ${{ env.GROVE_CHECKOUT }}/operator/charts
      namespace: grove-system
      values: {config: {network: {autoMNNVLEnabled: true}}}
settings:
  mnnvl: "true"
  # Grove has no such switch, but a scenario changes it.
  legacy: warn
controller:
  dir: ${{ env.GROVE_CHECKOUT }}
  command: ["${{ env.GROVE_BINARY }}", "--config=${{ workDir }}/config.yaml"]
  env:
    GROVE_INIT_CONTAINER_IMAGE: grove-initc
    GROVE_OPERATOR_SERVICE_ACCOUNT_NAME: grove-operator
  serviceAccount: grove-system/grove-operator
  inCluster: true
  clock: virtual
  ready: {http: "http://127.0.0.1:${{ ports.health }}/readyz"}
  files:
    # As text, so that the setting is read as a boolean.
    config.yaml: |
      apiVersion: operator.config.grove.io/v1alpha1
      kind: OperatorConfiguration
      runtimeClientConnection: {qps: 100, burst: 150}
      leaderElection: {enabled: true, resourceNamespace: grove-system}
      server:
        webhooks: {bindAddress: 127.0.0.1, port: ${{ webhook.port }}, serverCertDir: "${{ webhook.certDir }}"}
        healthProbes: {bindAddress: 127.0.0.1, port: ${{ ports.health }} }
        metrics: {bindAddress: 127.0.0.1, port: ${{ ports.metrics }} }
      controllers:
        podCliqueSet: {concurrentSyncs: 3}
        podClique: {concurrentSyncs: 3}
        podCliqueScalingGroup: {concurrentSyncs: 3}
      network:
        autoMNNVLEnabled: ${{ settings.mnnvl }}
