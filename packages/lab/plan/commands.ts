import { join } from 'node:path';
import type { ProcessName } from '../cluster/spec.ts';
import type { Site } from './site.ts';

/** etcd, NATS and containerd are found on the host's PATH. */
export function processCommands(nodePath: string, bundleFolder: string): Site['commands'] {
  const service = (name: ProcessName): string[] => [nodePath, join(bundleFolder, `${name}.cjs`)];
  return {
    nats: ['nats-server'],
    etcd: ['etcd'],
    containerd: ['containerd'],
    apiserver: service('apiserver'),
    scheduler: service('scheduler'),
    'controller-manager': service('controller-manager'),
    kubelet: service('kubelet'),
    'kube-proxy': service('kube-proxy'),
    dashboard: service('dashboard'),
  };
}
