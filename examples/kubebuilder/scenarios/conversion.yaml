description: The message of v2 is the greeting of v1
steps:
  - apply: {apiVersion: webapp.towtank.test/v2, kind: Guestbook, metadata: {name: lobby}, spec: {message: Hello}}
  - expect: guestbooks.v1.webapp.towtank.test/lobby
    match: {spec: {$exact: {greeting: Hello}}}
  - expect: guestbooks.v2.webapp.towtank.test/lobby
    match: {spec: {$exact: {message: Hello}}, status: {conditions: [{type: Ready, status: "True"}]}}
