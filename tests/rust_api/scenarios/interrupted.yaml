description: The in-process controller does nothing while it is stopped, and recovers from a crash
steps:
  - controller: stop
  - apply: {apiVersion: gadgets.test/v1, kind: Gadget, metadata: {name: demo}, spec: {habit: plain, size: 1}}
  - absent: configmap/demo
  - controller: start
  - expect: gadget/demo
    match: {status: {phase: Ready}}
  - controller: restart
  - apply: {apiVersion: gadgets.test/v1, kind: Gadget, metadata: {name: big}, spec: {habit: plain, size: 101}}
    rejected: {message: too large}
  - fault: {verb: patch, kind: configmaps, name: second}
    respond: crash
  - apply: {apiVersion: gadgets.test/v1, kind: Gadget, metadata: {name: second}, spec: {habit: plain, size: 2}}
  - expect: gadget/second
    match: {status: {phase: Ready}}
