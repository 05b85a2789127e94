description: No objects are not all
timeout: 2s
steps:
  - expect: widgets
    all: {status: {phase: Ready}}
