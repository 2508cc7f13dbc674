import { parseFieldSelector, pinnedValue } from '#api/field-selector';
import { Ingress, PersistentVolume, Pod } from '#api/kinds';
import { NODE_LEASE_NAMESPACE } from '#api/node-lease';
import { type PodReferences, podReferences } from '#api/pod-references';
import type { Apiserver } from '../apiserver.ts';
import { nodeNameOf } from '../authentication/users.ts';
import type { Attributes } from '../request.ts';
import { isRead, resourcePathOf } from './attributes.ts';
import { ALLOWED, type Authorizer, NO_OPINION } from './authorizer.ts';
import { indexPodsByNode, type PodsOnNode } from './pods-by-node.ts';
import { allow, READ, ruleAllows } from './rbac/rules.ts';

const KUBE_PROXY = 'system:kube-proxy';

/** What every kubelet may do. NodeRestriction, which sees the objects, narrows the writes to the node's own. */
const EVERY_NODE = [
  allow('update patch', '', 'pods/status nodes nodes/status'),
  allow('create', '', 'nodes pods pods/eviction'),
  allow('delete', '', 'pods'),
  allow('create update patch', '', 'events'),
  allow('create update patch', 'events.k8s.io', 'events'),
  allow(READ, '', 'services'),
  allow(READ, 'node.k8s.io', 'runtimeclasses'),
  allow(`create ${READ}`, 'certificates.k8s.io', 'certificatesigningrequests'),
  allow('create', 'authentication.k8s.io', 'tokenreviews'),
  allow('create', 'authorization.k8s.io', 'subjectaccessreviews'),
];

/** Lets a kubelet read only what its own pods need, so that a node that is broken into gives away no other Secret. */
export function node(api: Apiserver): Authorizer {
  const { storage } = api;
  let podsOn: PodsOnNode | undefined;

  function usedOn(nodeName: string, resource: keyof PodReferences, namespace: string, name: string): boolean {
    podsOn ??= indexPodsByNode(api);
    for (const pod of podsOn(nodeName, namespace)) {
      if (podReferences(pod)[resource].includes(name)) return true;
    }
    return false;
  }

  function concernsNode(nodeName: string, asked: Attributes): boolean {
    const { verb, namespace, name } = asked;
    const target = `${asked.group}/${resourcePathOf(asked)}`;
    switch (target) {
      case 'coordination.k8s.io/leases':
        // A kubelet counts the leases, since the length of its own grows with the cluster.
        return namespace === NODE_LEASE_NAMESPACE && (name === nodeName || verb === 'create' || verb === 'list');
      case '/nodes':
        return isRead(asked) && name === nodeName;
      case '/pods':
        if (verb === 'get') return storage.get(Pod, asked)?.spec.nodeName === nodeName;
        return (
          isRead(asked) &&
          pinnedValue(parseFieldSelector(asked.options.get('fieldSelector') ?? ''), 'spec.nodeName') === nodeName
        );
      case '/secrets':
        return isRead(asked) && namespace !== '' && usedOn(nodeName, 'secrets', namespace, name);
      case '/configmaps':
        return isRead(asked) && namespace !== '' && usedOn(nodeName, 'configMaps', namespace, name);
      case '/serviceaccounts/token':
        return verb === 'create' && usedOn(nodeName, 'serviceAccounts', namespace, name);
      case '/persistentvolumeclaims':
        return verb === 'get' && mountsClaim(nodeName, namespace, name);
      case '/persistentvolumes': {
        const claim = storage.get(PersistentVolume, { name })?.spec.claimRef;
        return verb === 'get' && mountsClaim(nodeName, claim?.namespace, claim?.name);
      }
      default:
        return false;
    }
  }

  function mountsClaim(nodeName: string, namespace: string | undefined, name: string | undefined): boolean {
    return !!namespace && !!name && usedOn(nodeName, 'claims', namespace, name);
  }

  /** kube-proxy serves the built-in Ingress, and may read no Secret but the certificates of that. */
  function readsIngressCertificate(asked: Attributes): boolean {
    const { group, namespace, name } = asked;
    if (!isRead(asked) || group !== '' || resourcePathOf(asked) !== 'secrets' || !namespace || !name) return false;
    return storage.list(Ingress, namespace).some(({ spec }) => spec.tls?.some(({ secretName }) => secretName === name));
  }

  return {
    decide(user, asked) {
      if (user.name === KUBE_PROXY && readsIngressCertificate(asked)) return ALLOWED;
      const nodeName = nodeNameOf(user);
      if (!nodeName || !asked.resource) return NO_OPINION;
      if (EVERY_NODE.some((rule) => ruleAllows(rule, asked)) || concernsNode(nodeName, asked)) return ALLOWED;
      return { allowed: false, reason: `no relationship found between node '${nodeName}' and this object` };
    },
    rulesOf: (user) => (nodeNameOf(user) ? undefined : []),
  };
}
