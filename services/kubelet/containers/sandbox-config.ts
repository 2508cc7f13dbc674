import type { Pod } from '#api/types';
import type { NodeContext } from '../context.ts';
import { membersOf } from '../pods/members.ts';
import { LABELS, type SandboxConfig } from '../runtime/runtime.ts';
import { hostNameOf, resolverOf } from './names.ts';
import { namespacesOf } from './security.ts';

export function podLabels({ metadata: { uid, name, namespace = '' } }: Pod): Record<string, string> {
  return { [LABELS.uid]: uid, [LABELS.name]: name, [LABELS.namespace]: namespace };
}

export function sandboxConfigOf(pod: Pod, attempt: number, { node, machine }: NodeContext): SandboxConfig {
  const { name, namespace, uid } = pod.metadata;
  const sysctls = pod.spec.securityContext?.sysctls ?? [];
  return {
    metadata: { name, namespace, uid, attempt },
    hostname: pod.spec.hostNetwork ? '' : hostNameOf(pod, node),
    logDirectory: machine.disk.logDirectory(uid),
    dnsConfig: resolverOf(pod, node, machine.facts.resolver),
    labels: podLabels(pod),
    linux: {
      cgroupParent: node.cgroupRoot,
      sysctls: Object.fromEntries(sysctls.map(({ name, value }) => [name, value])),
      securityContext: {
        namespaceOptions: namespacesOf(pod),
        privileged: membersOf(pod).some(({ container }) => container.securityContext?.privileged),
      },
    },
  };
}
