name: etcd loses its quorum, and the app does not notice
apply:
  - ../hello.yaml
traffic:
  - service: hello
steps:
  - kill: [control-1/etcd, control-2/etcd]
  - run: '! kubectl annotate deployment hello --overwrite written=during --request-timeout 2s'
  - wait: 2s
  - heal: all
  - run:
      command: kubectl annotate deployment hello --overwrite written=after --request-timeout 2s
      within: 10s
  - ready: 10s
expect:
  errorRate: 0%
