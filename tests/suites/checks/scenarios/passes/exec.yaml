description: A program gets the cluster and the namespace
steps:
  - exec: [sh, -c, 'test -s "$KUBECONFIG" && echo "$NAMESPACE"']
    stdout: {$exact: "${{ namespace }}"}
  - exec: [sh, -c, exit 3]
    exitCode: 3
  - exec: [echo, "$HOME; a"]
    stdout: $HOME; a
