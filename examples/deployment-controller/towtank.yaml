# Kubernetes' own Deployment controller as the operator under test. No ReplicaSet controller runs beside it,
# so each scenario decides when replicas become available.
controller:
  command:
    - ${{ binaries.kubeControllerManager }}
    - --kubeconfig=${{ kubeconfig }}
    - --controllers=deployment
    - --leader-elect=false
    - --secure-port=0
    - --kube-api-qps=500
    - --kube-api-burst=1000
  serviceAccount: kube-system/deployment-controller
