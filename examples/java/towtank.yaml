install:
  - k8s/crd.yaml
  - k8s/operator.yaml
controller:
  clock: virtual
  build: [mvn, --batch-mode, --quiet, compile, "dependency:build-classpath", -DincludeScope=runtime, -Dmdep.outputFile=target/towtank.classpath]
  command:
    - sh
    - -ec
    - "exec java -XX:TieredStopAtLevel=1 -cp \"target/classes:$(cat target/towtank.classpath)\" \"$@\""
    - java
    - example.NoticeReconciler
  serviceAccount: notices/operator
