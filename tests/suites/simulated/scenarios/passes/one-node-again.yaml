steps:
  - expect: nodes
    names: [towtank-node]
    all: {spec: {unschedulable: {$absent: true}}}
