name: The host of the leading scheduler loses power
apply:
  - ../hello.yaml
traffic:
  - service: hello
steps:
  - kill: leader/scheduler
  - run:
      command: kubectl delete pods --selector app=hello --dry-run=server --request-timeout 2s
      within: 5s
  # Only a new leader can place the fourth pod.
  - run: kubectl scale deployment hello --replicas 4
  - ready: 10s
expect:
  errorRate: 0%
