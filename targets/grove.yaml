# Grove (ai-dynamo/grove), as its chart runs it: with leader election and certificates of its own.
# GROVE_CHECKOUT is a checkout, and GROVE_BINARY the operator built from it. Both are absolute paths. Needs helm.
claims: [mnnvl]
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
