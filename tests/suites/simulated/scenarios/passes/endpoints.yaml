description: A timeout of 1ms shows that settling has waited for the real controllers
steps:
  - apply: ../fixtures/web.yaml
  - expect: endpointslices
    cel: objects[0].endpoints.filter(e, e.conditions.ready && isIP(e.addresses[0])).size() == 2
    timeout: 1ms
  - simulate: {kind: pods, labels: {app: web}}
    state: unready
  - expect: endpointslices
    cel: objects[0].endpoints.map(e, e.conditions.ready) == [false, false]
    timeout: 1ms
  - simulate: pods
    state: failed
  - expect: pods
    all: {status: {containerStatuses: [{restartCount: 1, state: {waiting: {reason: CrashLoopBackOff}}}]}}
    timeout: 1ms
  - simulate: pods
    state: ready
  - expect: deployment/web
    match: {status: {availableReplicas: 2}}
    timeout: 1ms
