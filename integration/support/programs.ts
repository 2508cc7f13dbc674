import type { Program } from '#lab/programs/program';

/** What only tests and the benchmark run. `ensurePrograms` takes these beside the names of its own catalog. */
export const testPrograms = {
  helm: {
    name: 'helm',
    commands: ['helm'],
    version: { args: ['version', '--short'], oldest: '3.14' },
    source: { kind: 'conda', packages: ['kubernetes-helm'] },
  },
  upstream: {
    name: 'upstream-kubernetes',
    commands: ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubelet'],
    version: { args: ['--version'], oldest: '1.34.3', before: '1.34.4' },
    source: { kind: 'conda', packages: ['kubernetes-server=1.34.3', 'kubernetes-node=1.34.3'] },
  },
  dockerd: {
    name: 'dockerd',
    commands: ['dockerd', 'docker-proxy'],
    version: { args: ['--version'], oldest: '26.0' },
    source: { kind: 'apt', package: 'docker.io', fromTrixie: true },
  },
  docker: {
    name: 'docker',
    commands: ['docker'],
    version: { args: ['--version'], oldest: '24.0' },
    source: { kind: 'apt', package: 'docker-cli', ubuntuPackage: 'docker.io', fromTrixie: true },
  },
  compose: {
    name: 'docker-compose',
    commands: ['docker-compose'],
    folders: ['/usr/libexec/docker/cli-plugins', '/usr/lib/docker/cli-plugins', '/usr/local/lib/docker/cli-plugins'],
    version: { args: ['version'], oldest: '2.26' },
    source: { kind: 'apt', package: 'docker-compose', ubuntuPackage: 'docker-compose-v2', fromTrixie: true },
  },
  // Debian's redis-server is a link to this program, which acts by the name that it is called.
  redis: { name: 'redis', commands: ['redis-check-rdb'], source: { kind: 'apt', package: 'redis-tools' } },
  registry: {
    name: 'docker-registry',
    commands: ['docker-registry'],
    source: { kind: 'apt', package: 'docker-registry' },
  },
  // Debian's /usr/bin/chromium is a script that works only where the package is installed.
  chromium: {
    name: 'chromium',
    commands: ['chromium'],
    source: {
      kind: 'apt',
      package: 'chromium',
      alongside: ['chromium-common'],
      files: { chromium: 'usr/lib/chromium/chromium' },
    },
  },
  systemd: { name: 'systemd', commands: ['systemd-analyze'], source: { kind: 'apt', package: 'systemd' } },
  haproxy: { name: 'haproxy', commands: ['haproxy'], source: { kind: 'apt', package: 'haproxy' } },
  wrk: { name: 'wrk', commands: ['wrk'], source: { kind: 'apt', package: 'wrk' } },
} as const satisfies Record<string, Program>;
