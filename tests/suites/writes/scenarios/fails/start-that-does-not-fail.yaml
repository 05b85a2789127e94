description: A start that should fail and does not
timeout: 2s
steps:
  - controller: restart
    exits: {log: anything}
