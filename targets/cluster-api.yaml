# The core manager of Cluster API (kubernetes-sigs/cluster-api), with the suite's Demo provider kinds.
# CAPI_CHECKOUT is a checkout, and CAPI_BINARY the manager built from it. Both are absolute paths. Needs kustomize.
# The manager has no flag for the address of its webhook server, which listens on every interface.
claims: [cluster-templates, list-types]
deviations:
  cross-namespace-templates/interrupted::crash-after-copy:
    step: 9
    reason: A copy gets a random name and is found only through its holder, so a crash before that is written leaks it
  cross-namespace-templates/interrupted::lost-deployment:
    step: 5
    reason: It takes the lost answer for a failure, and deletes the templates of the MachineDeployment that was stored
  cross-namespace-templates/source-edited:
    step: 5
    reason: Templates are not watched, so an edit is noticed only at the next reconcile
install:
  - kustomize: ${{ env.CAPI_CHECKOUT }}/core/config/default
  - cluster-api-providers.yaml
  - ../operator/config/crds/bootstrap.cluster.x-k8s.io_democonfigs.yaml
  - ../operator/config/crds/bootstrap.cluster.x-k8s.io_democonfigtemplates.yaml
  - ../operator/config/crds/controlplane.cluster.x-k8s.io_democontrolplanes.yaml
  - ../operator/config/crds/controlplane.cluster.x-k8s.io_democontrolplanetemplates.yaml
  - ../operator/config/crds/infrastructure.cluster.x-k8s.io_democlusters.yaml
  - ../operator/config/crds/infrastructure.cluster.x-k8s.io_democlustertemplates.yaml
  - ../operator/config/crds/infrastructure.cluster.x-k8s.io_demomachines.yaml
  - ../operator/config/crds/infrastructure.cluster.x-k8s.io_demomachinetemplates.yaml
controller:
  dir: ${{ env.CAPI_CHECKOUT }}
  command:
    - ${{ env.CAPI_BINARY }}
    - --leader-elect
    - --feature-gates=ClusterTopology=true
    - --webhook-port=${{ webhook.port }}
    - --webhook-cert-dir=${{ webhook.certDir }}
    - --health-addr=127.0.0.1:${{ ports.health }}
    - --diagnostics-address=127.0.0.1:${{ ports.metrics }}
    - --insecure-diagnostics
  env:
    POD_NAMESPACE: capi-system
    POD_NAME: capi-controller-manager
    POD_UID: 00000000-0000-4000-8000-000000000001
  serviceAccount: capi-system/capi-manager
  inCluster: true
  ready: {http: "http://127.0.0.1:${{ ports.health }}/readyz"}
  # It reconciles an object at most once a second, so without the clock it needs `quiet: 1200ms`.
  clock: virtual
