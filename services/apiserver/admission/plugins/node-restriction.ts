import { sameJson } from '#api/equal';
import { notFound } from '#api/errors';
import { Eviction, Lease, Node, Pod, TokenRequest } from '#api/kinds';
import type { Kind, KubeObject } from '#api/kind';
import { lookUp } from '#api/meta';
import { isMirrorPod, podReferences } from '#api/pod-references';
import type { Apiserver } from '../../apiserver.ts';
import { nodeNameOf } from '../../authentication/users.ts';
import { andThen, findCurrent } from '../../in-order.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import type { MaybePromise } from '../../request.ts';
import { CREATE, DELETE, type Hook, refuse, validating, type When } from '../plugin.ts';

const ANY_WRITE: When = { operations: ['CREATE', 'UPDATE', 'DELETE'], subresources: ['', 'status'] };

const RESERVED_LABEL = /^(?:[^/]*\.)?(?:kubernetes|k8s)\.io\//;
const KUBELET_LABEL = new RegExp(
  [
    '^(?:[^/]*\\.)?(?:kubelet|node)\\.kubernetes\\.io/',
    '^(?:beta\\.)?kubernetes\\.io/(?:hostname|arch|os|instance-type)$',
    '^(?:topology|failure-domain\\.beta)\\.kubernetes\\.io/(?:zone|region)$',
  ].join('|'),
);

/** What is wrong with a kubelet's write, if anything. */
type Check<T extends KubeObject> = (
  nodeName: string,
  object: T,
  admission: AdmissionRequest<T>,
) => MaybePromise<string | undefined>;

function restrict<T extends KubeObject>(kind: Kind<T>, when: When, check: Check<NoInfer<T>>): Hook {
  return validating(kind, when, (object, admission) => {
    const nodeName = nodeNameOf(admission.request.user);
    if (nodeName === undefined) return;
    return andThen(check(nodeName, object, admission), (problem) => {
      if (problem) throw refuse(admission, `node "${nodeName}" ${problem}`);
    });
  });
}

/** Labels and taints decide which pods come to a node, and so which Secrets it may read. */
const ownNode: Check<Node> = (nodeName, { metadata, spec }, { before }) => {
  if (metadata.name !== nodeName) return `is not allowed to modify node "${metadata.name}"`;
  if (before && !sameJson(spec.taints, before.spec.taints)) return 'is not allowed to modify taints';
  if (before && !sameJson(metadata.ownerReferences, before.metadata.ownerReferences)) {
    return 'is not allowed to modify ownerReferences';
  }
  const reserved = Object.keys({ ...before?.metadata.labels, ...metadata.labels })
    .filter((key) => lookUp(metadata.labels, key) !== lookUp(before?.metadata.labels, key))
    .filter((key) => RESERVED_LABEL.test(key) && !KUBELET_LABEL.test(key));
  return reserved.length > 0 ? `is not allowed to set the following labels: ${reserved.join(', ')}` : undefined;
};

/** A kubelet that could create any pod could give itself any Secret. */
const ownMirrorPod: Check<Pod> = (nodeName, pod) => {
  if (!isMirrorPod(pod)) return 'can only create mirror pods';
  if (pod.spec.nodeName !== nodeName) return 'can only create pods with spec.nodeName set to itself';
  if (pod.metadata.ownerReferences?.some(({ kind, name }) => kind !== 'Node' || name !== nodeName)) {
    return 'can only create pods with an owner reference set to itself';
  }
  const refersToObjects = Object.values(podReferences(pod)).some((names) => names.length > 0);
  return refersToObjects ? 'can not create pods that reference other objects' : undefined;
};

const ownPodStatus: Check<Pod> = (nodeName, { metadata }, { before }) => {
  if (before?.spec.nodeName !== nodeName) return 'can only update pod status for pods with spec.nodeName set to itself';
  return sameJson(metadata.labels, before.metadata.labels) ? undefined : 'cannot update labels through pod status';
};

/** Holds a kubelet's writes to its own Node, its own Lease and the pods that are bound to it. */
export function nodeRestriction({ storage }: Apiserver): Hook[] {
  async function findPod(namespace: string, name: string): Promise<Pod> {
    const pod = await findCurrent(storage, () => {
      const found = storage.get(Pod, { namespace, name });
      return found?.spec.nodeName ? found : undefined;
    });
    if (!pod) throw notFound(Pod, name);
    return pod;
  }

  return [
    restrict(Node, ANY_WRITE, ownNode),
    restrict(Lease, ANY_WRITE, (nodeName, { metadata }) =>
      metadata.name === nodeName ? undefined : 'can only access the node lease with its own name',
    ),
    restrict(Pod, CREATE, ownMirrorPod),
    restrict(Pod, { operations: ['UPDATE'], subresources: ['status'] }, ownPodStatus),
    restrict(Pod, DELETE, (nodeName, { spec }) =>
      spec.nodeName === nodeName ? undefined : 'can only delete pods with spec.nodeName set to itself',
    ),
    restrict(Eviction, { ...CREATE, subresources: ['eviction'] }, async (nodeName, _, { request }) => {
      const { spec } = await findPod(request.namespace, request.name);
      return spec.nodeName === nodeName ? undefined : 'can only evict pods with spec.nodeName set to itself';
    }),
    restrict(TokenRequest, { ...CREATE, subresources: ['token'] }, async (nodeName, { spec }, { request }) => {
      const { kind, name, uid } = spec.boundObjectRef ?? {};
      if (kind !== 'Pod' || !name || !uid) return 'can only request tokens that are bound to a pod by name and uid';
      const pod = await findPod(request.namespace, name);
      return pod.spec.nodeName === nodeName ? undefined : 'can only request tokens for pods that are bound to it';
    }),
  ];
}
