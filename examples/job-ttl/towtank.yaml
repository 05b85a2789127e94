# Kubernetes' own controller that deletes finished Jobs, as the operator under test. The scenario finishes the Job.
controller:
  clock: virtual
  command:
    - ${{ binaries.kubeControllerManager }}
    - --kubeconfig=${{ kubeconfig }}
    - --controllers=ttl-after-finished
    - --leader-elect=false
    - --secure-port=0
