import type { KubeObject } from '#api/kind';
import { isDeleting } from '#api/meta';
import type { ObjectMeta, OwnerReference } from '#api/types';
import { type Client, unlessRefused } from '#client/client';
import { Runner } from '#client/runner';
import type { Controller, ControllerContext } from '../controller.ts';
import { hasFinalizer } from '../finalizers.ts';
import { awaitsDependents, FOREGROUND, ORPHAN, OwnerGraph, ownersOf, type Vertex } from './owner-graph.ts';

const CONCURRENT_OBJECTS = 256;
/** The thousand pods of a deleted ReplicaSet share one look-up of it. */
const MAX_REMEMBERED_ABSENCES = 1000;

type OwnerState = 'present' | 'waiting' | 'gone';

/** Replaces lists in the metadata, unless the object has changed since it was seen. Custom kinds take merge patches only. */
async function amend(client: Client, { kind, object: { metadata } }: Vertex, changes: ObjectMeta): Promise<void> {
  const patch = { metadata: { ...changes, resourceVersion: metadata.resourceVersion } };
  await unlessRefused(client.patch(kind, metadata, patch), 'NotFound');
}

const withoutFinalizer = ({ metadata }: KubeObject, finalizer: string): ObjectMeta => ({
  finalizers: metadata.finalizers?.filter((each) => each !== finalizer),
});

class Collector {
  readonly graph = new OwnerGraph();
  readonly #context: ControllerContext;
  /** A uid never comes back, so an absence stays true. */
  readonly #absent = new Set<string>();

  constructor(context: ControllerContext) {
    this.#context = context;
  }

  async consider(uid: string, client: Client): Promise<void> {
    const vertex = this.graph.get(uid);
    if (!vertex) return;
    if (!isDeleting(vertex.object)) return this.#collectIfUnowned(vertex, client);
    // What follows concludes that there are no more dependents.
    await this.#context.catalog.filled;
    if (hasFinalizer(vertex.object, ORPHAN)) return this.#orphanDependents(vertex, client);
    const blocks = (dependent: KubeObject): boolean =>
      ownersOf(dependent).some((owner) => owner.uid === uid && owner.blockOwnerDeletion);
    if (hasFinalizer(vertex.object, FOREGROUND) && !this.graph.someDependent(uid, blocks)) {
      await amend(client, vertex, withoutFinalizer(vertex.object, FOREGROUND));
    }
  }

  async #orphanDependents(vertex: Vertex, client: Client): Promise<void> {
    const { uid } = vertex.object.metadata;
    const releases = Array.from(this.graph.dependentsOf(uid), (dependent) =>
      amend(client, dependent, { ownerReferences: ownersOf(dependent.object).filter((owner) => owner.uid !== uid) }),
    );
    await Promise.all(releases);
    await amend(client, vertex, withoutFinalizer(vertex.object, ORPHAN));
  }

  async #collectIfUnowned(vertex: Vertex, client: Client): Promise<void> {
    const { kind, object } = vertex;
    const { uid, resourceVersion } = object.metadata;
    const owners = ownersOf(object);
    const states = await Promise.all(owners.map((owner) => this.#stateOf(owner, object, client)));
    const present = owners.filter((_, at) => states[at] === 'present');
    if (present.length === owners.length) return;
    if (present.length > 0) return amend(client, vertex, { ownerReferences: present });

    const ownerWaits = states.includes('waiting');
    if (
      ownerWaits &&
      this.graph.someDependent(uid, awaitsDependents) &&
      owners.some((each) => each.blockOwnerDeletion)
    ) {
      // This may be a cycle, whose members would wait for each other for ever.
      return amend(client, vertex, { ownerReferences: owners.map((each) => ({ ...each, blockOwnerDeletion: false })) });
    }
    const inForeground = hasFinalizer(object, FOREGROUND) || (ownerWaits && this.graph.someDependent(uid, () => true));
    const propagationPolicy = inForeground ? 'Foreground' : hasFinalizer(object, ORPHAN) ? 'Orphan' : 'Background';
    // The version matters: the object may have been orphaned or adopted since it was seen.
    const options = { propagationPolicy, preconditions: { uid, resourceVersion } };
    await unlessRefused(client.delete(kind, object.metadata, options), 'NotFound');
  }

  /** Only the apiserver can say that an owner is gone. The graph may just not have heard of it yet. */
  async #stateOf(reference: OwnerReference, dependent: KubeObject, client: Client): Promise<OwnerState> {
    const { catalog, events } = this.#context;
    const { namespace } = dependent.metadata;
    const stateOf = (owner: KubeObject): OwnerState => (awaitsDependents(owner) ? 'waiting' : 'present');
    const known = this.graph.get(reference.uid)?.object;
    if (known && (known.metadata.namespace ?? namespace) === namespace) return stateOf(known);
    const absence = `${namespace}/${reference.uid}`;
    if (this.#absent.has(absence)) return 'gone';

    const kind = catalog.kindOf(reference);
    if (!kind) throw new Error(`its owner's kind, ${reference.kind} in ${reference.apiVersion}, is not served`);
    if (kind.namespaced && !namespace) {
      events.warning(dependent, 'OwnerRefInvalidNamespace', `A ${kind.kind} cannot own an object outside namespaces`);
      return 'present';
    }
    const owner = await client.find(kind, { namespace: kind.namespaced ? namespace : undefined, name: reference.name });
    if (owner?.metadata.uid === reference.uid) return stateOf(owner);
    if (this.#absent.size >= MAX_REMEMBERED_ABSENCES) this.#absent.clear();
    this.#absent.add(absence);
    return 'gone';
  }
}

/** Deletes objects whose owners are all gone, and carries out foreground and orphaning deletions. Its keys are uids. */
export const garbageCollector: Controller = {
  name: 'garbage-collector-controller',
  wire(context) {
    const { catalog, name } = context;
    const collector = new Collector(context);
    const runner = new Runner(context, {
      name,
      concurrency: CONCURRENT_OBJECTS,
      reconcile: (uid, { client }) => collector.consider(uid, client),
    });
    catalog.onChange((kind, now, before) => {
      for (const uid of collector.graph.apply(kind, now, before)) runner.mark(uid);
    });
    return { start: () => catalog.filled.then(() => runner.start()) };
  },
};
