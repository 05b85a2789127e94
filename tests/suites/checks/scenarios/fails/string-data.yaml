description: The server never returns it
timeout: 2s
steps:
  - expect: secret/a
    match: {stringData: {key: {$absent: true}}}
