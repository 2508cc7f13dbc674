# A control plane, three nodes and a sample app: `docker compose up`. docs/compose.md has the rest.
x-container: &container
  image: ${PINNACE_IMAGE:-pinnace}
  # `keys` builds it.
  pull_policy: never
  init: true

x-host: &host
  <<: *container
  command: pinnace container host
  depends_on:
    keys: { condition: service_completed_successfully }
  cap_drop: [ALL]
  # For the agent, which drops packets in a partition. It uses SETPCAP to start its process without either.
  cap_add: [NET_ADMIN, SETPCAP]

x-node: &node
  <<: *host
  # A node runs containers itself.
  privileged: true
  cap_drop: []
  cap_add: []
  cgroup: private
  tmpfs: ['/run:exec']
  sysctls: { net.ipv4.ip_forward: 1 }
  healthcheck:
    test: busybox wget -qO- http://$$HOSTNAME:10248/readyz && busybox wget -qO- http://$$HOSTNAME:10256/readyz
    <<: &check { interval: 5s, timeout: 5s, start_period: 2m }

services:
  keys:
    <<: *container
    build:
      context: .
      args:
        BASE: ${PINNACE_BASE:-node:24-bookworm-slim}
    command: >-
      pinnace container keys --keyring /keyring --volumes /volumes --user-folder /user
      --api-port ${PINNACE_API_PORT:-6443}
    network_mode: none
    volumes:
      - ${PINNACE_KUBECONFIG_FOLDER:-.}:/user
      - keyring:/keyring
      - etcd:/volumes/etcd
      - nats:/volumes/nats
      - apiserver:/volumes/apiserver
      - scheduler:/volumes/scheduler
      - controller-manager:/volumes/controller-manager
      - node-1:/volumes/node-1
      - node-2:/volumes/node-2
      - node-3:/volumes/node-3
      - lab:/volumes/lab

  etcd:
    <<: *host
    hostname: etcd
    volumes: ['etcd:/var/lib/pinnace']
    # A connection that ends before its TLS handshake would be logged as a fault, so this only looks for the listener.
    healthcheck: { <<: *check, test: 'busybox netstat -ltn | grep -q :2379' }

  nats:
    <<: *host
    hostname: nats
    volumes: ['nats:/var/lib/pinnace']
    healthcheck: { <<: *check, test: 'busybox netstat -ltn | grep -q :4222' }

  apiserver:
    <<: *host
    hostname: apiserver
    volumes: ['apiserver:/var/lib/pinnace']
    ports: ['127.0.0.1:${PINNACE_API_PORT:-6443}:6443']
    healthcheck: { <<: *check, test: 'busybox wget -qO- http://apiserver:10253/readyz' }

  scheduler:
    <<: *host
    hostname: scheduler
    volumes: ['scheduler:/var/lib/pinnace']
    healthcheck: { <<: *check, test: 'busybox wget -qO- http://scheduler:10251/readyz' }

  controller-manager:
    <<: *host
    hostname: controller-manager
    volumes: ['controller-manager:/var/lib/pinnace']
    healthcheck: { <<: *check, test: 'busybox wget -qO- http://controller-manager:10252/readyz' }

  node-1:
    <<: *node
    hostname: node-1
    volumes: ['node-1:/var/lib/pinnace', 'boots:/boots']

  node-2:
    <<: *node
    hostname: node-2
    volumes: ['node-2:/var/lib/pinnace', 'boots:/boots']

  node-3:
    <<: *node
    hostname: node-3
    volumes: ['node-3:/var/lib/pinnace', 'boots:/boots']

  # More nodes, which join by token: `docker compose up --detach --scale worker=2`.
  worker:
    <<: *node
    command: pinnace container worker
    deploy: { replicas: 0 }
    volumes: [/var/lib/pinnace, 'boots:/boots', 'invitation:/invitation:ro']

  lab:
    <<: *host
    command: >-
      pinnace container lab --app-port ${PINNACE_APP_PORT:-30080} --dashboard-port ${PINNACE_DASHBOARD_PORT:-8001}
    cap_add: [SETPCAP]
    hostname: lab
    environment:
      KUBECONFIG: /var/lib/pinnace/pki/kubeconfig
      XDG_STATE_HOME: /var/lib
    volumes: ['lab:/var/lib/pinnace', 'boots:/boots', 'invitation:/invitation']
    tmpfs: [/run]
    ports:
      - 127.0.0.1:${PINNACE_APP_PORT:-30080}:30080
      - 127.0.0.1:${PINNACE_DASHBOARD_PORT:-8001}:${PINNACE_DASHBOARD_PORT:-8001}
    healthcheck: { <<: *check, test: 'test -e /run/ready' }

volumes:
  keyring:
  etcd:
  nats:
  apiserver:
  scheduler:
  controller-manager:
  node-1:
  node-2:
  node-3:
  lab:
  boots:
  invitation:
