import { withCondition } from '#api/conditions';
import { qualifiedName } from '#api/errors';
import type { Kind, KubeObject } from '#api/kind';
import { Namespace, Pod } from '#api/kinds';
import { isDeleting } from '#api/meta';
import type { NamespaceStatus } from '#api/types';
import { carryOut } from '#client/carry-out';
import type { Client } from '#client/client';
import { type Attempt, Runner } from '#client/runner';
import { messageOf } from '#process/errors';
import { discover } from '../catalog.ts';
import type { Controller, ControllerContext } from '../controller.ts';
import { groupBy } from '../ordering.ts';

const FINALIZER = 'kubernetes';
/** Each deletion brings another look. This is for refusals, and for kinds that nothing watches. */
const RETRY_MS = 2000;

interface Remains {
  readonly kind: Kind;
  readonly objects: readonly KubeObject[];
  readonly failure?: string;
}

/** Deletes a kind's objects in the namespace, and says what is left. */
async function sweep(client: Client, kind: Kind, namespace: string): Promise<Remains> {
  const list = async (): Promise<KubeObject[]> => (await client.list(kind, { namespace })).items;
  try {
    const objects = await list();
    if (objects.every(isDeleting)) return { kind, objects };
    await client.call({ verb: 'deletecollection', kind, namespace, body: { propagationPolicy: 'Background' } });
    return { kind, objects: await list() };
  } catch (error) {
    return { kind, objects: [], failure: messageOf(error) };
  }
}

/** Says what holds the namespace up, in the conditions that `kubectl describe` shows. */
export function describeRemains({ status }: Namespace, remains: readonly Remains[], nowMs: number): NamespaceStatus {
  const finalizers = remains.flatMap(({ objects }) => objects.flatMap(({ metadata }) => metadata.finalizers ?? []));
  const findings = [
    {
      type: 'NamespaceDeletionContentFailure',
      reasons: { True: 'ContentDeletionFailed', False: 'ContentDeleted' },
      heading: 'Failed to delete all resource types',
      items: remains.flatMap(({ failure }) => failure ?? []),
    },
    {
      type: 'NamespaceContentRemaining',
      reasons: { True: 'SomeResourcesRemain', False: 'ContentRemoved' },
      heading: 'Some resources are remaining',
      items: remains
        .filter(({ objects }) => objects.length > 0)
        .map(({ kind, objects }) => `${kind.resource}.${kind.group} has ${objects.length} resource instances`),
    },
    {
      type: 'NamespaceFinalizersRemaining',
      reasons: { True: 'SomeFinalizersRemain', False: 'ContentHasNoFinalizers' },
      heading: 'Some content in the namespace has finalizers remaining',
      items: Array.from(groupBy(finalizers, String), ([name, uses]) => `${name} in ${uses.length} resource instances`),
    },
  ];
  let { conditions } = status;
  for (const { type, reasons, heading, items } of findings) {
    const holds = items.length > 0 ? 'True' : 'False';
    const message = items.length > 0 ? `${heading}: ${items.toSorted().join(', ')}` : undefined;
    conditions = withCondition(conditions, { type, status: holds, reason: reasons[holds], message }, nowMs);
  }
  return { ...status, phase: 'Terminating', conditions };
}

const isClear = ({ objects, failure }: Remains): boolean => objects.length === 0 && failure === undefined;

/** Pods go first, so that none outlives the NetworkPolicies and other objects that confine it. */
async function empty({ informers }: ControllerContext, client: Client, namespace: string): Promise<Remains[]> {
  // While pods are stopping, the cache says enough. Each one that ends would otherwise have all the others listed.
  const cached = informers.of(Pod).inNamespace(namespace);
  const stopping = cached.length > 0 && cached.every(isDeleting);
  const pods = stopping ? { kind: Pod, objects: cached } : await sweep(client, Pod, namespace);
  if (!isClear(pods)) return [pods];
  const kinds = (await discover(client)).filter(
    (kind) => kind.namespaced && kind.verbs.includes('list') && qualifiedName(kind) !== 'events.events.k8s.io',
  );
  return Promise.all(kinds.map((kind) => sweep(client, kind, namespace)));
}

async function terminate(context: ControllerContext, attempt: Attempt, namespace: Namespace): Promise<void> {
  const { client, nowMs } = attempt;
  const { metadata, spec } = namespace;
  // A new namespace of the same name must not be emptied on the word of a stale cache.
  if ((await client.find(Namespace, metadata))?.metadata.uid !== metadata.uid) return;
  const remains = await empty(context, client, metadata.name);
  if (remains.every(isClear)) {
    const finalizers = spec.finalizers?.filter((finalizer) => finalizer !== FINALIZER);
    await client.update(Namespace, { ...namespace, spec: { finalizers } }, { subresource: 'finalize' });
    return;
  }
  const status = describeRemains(namespace, remains, nowMs);
  await carryOut(context, attempt, Namespace, namespace, { status, wakeAtMs: nowMs + RETRY_MS });
}

/** Removes everything in a deleted namespace, and then lets the namespace go. */
export const namespaceController: Controller = {
  name: 'namespace-controller',
  wire(context) {
    const { informers, catalog, name } = context;
    const namespaces = informers.of(Namespace);
    informers.of(Pod);
    function terminating(key: string): Namespace | undefined {
      const namespace = namespaces.get(key);
      return namespace && isDeleting(namespace) && namespace.spec.finalizers?.includes(FINALIZER)
        ? namespace
        : undefined;
    }

    const runner = new Runner(context, {
      name,
      async reconcile(key, attempt) {
        const namespace = terminating(key);
        if (namespace) await terminate(context, attempt, namespace);
      },
    }).watch(namespaces);
    catalog.onChange((_, now, before) => {
      const key = before?.metadata.namespace;
      if (!now && key && terminating(key)) runner.mark(key);
    });
    return runner;
  },
};
