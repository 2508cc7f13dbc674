import { join } from 'node:path';
import type { ServiceName } from '../cluster/spec.ts';
import type { Site } from './site.ts';

/** etcd, NATS and containerd are found on the host's PATH. */
export function processCommands(nodePath: string, bundleFolder: string): Site['commands'] {
  const service = (name: ServiceName): string[] => [nodePath, join(bundleFolder, `${name}.cjs`)];
  return {
    nats: ['nats-server'],
    etcd: ['etcd'],
    containerd: ['containerd'],
    apiserver: service('apiserver'),
    scheduler: service('scheduler'),
    'controller-manager': service('controller-manager'),
    kubelet: service('kubelet'),
    'kube-proxy': service('kube-proxy'),
  };
}
