// What has to be done about definitions between writes. Every apiserver does it, and each step is safe to do twice.
import { conditionHolds } from '#api/conditions';
import { CustomResourceDefinition } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { unlessRefused } from '#client/client';
import { WorkQueue } from '#client/work-queue';
import type { Cancel } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Apiserver } from '../apiserver.ts';
import { ownRequest } from '../grpc/loopback.ts';
import { deleteCollection } from '../registry/delete.ts';
import { Resource } from '../registry/resource.ts';
import { isEstablished } from './definitions/names.ts';
import { CLEANUP_FINALIZER } from './definitions/resource.ts';
import { resourcesOf } from './instances/resource.ts';

const RETRY = { firstMs: 50, maxMs: 30_000 };

const awaitsCleanup = (definition: CustomResourceDefinition): boolean =>
  isDeleting(definition) && (definition.metadata.finalizers?.includes(CLEANUP_FINALIZER) ?? false);

const awaitsNames = ({ status }: CustomResourceDefinition): boolean =>
  !conditionHolds(status.conditions, 'NamesAccepted');

export function lookAfterDefinitions(api: Apiserver): void {
  const { client, clock, log, signal, storage } = api;
  const definitions = storage.mirror(CustomResourceDefinition);
  /** For the definitions whose objects have been deleted and are held by their own finalizers. */
  const waits = new Map<string, Cancel>();

  async function cleanUp(definition: CustomResourceDefinition): Promise<void> {
    const { name, resourceVersion, finalizers = [] } = definition.metadata;
    // The storage version need not be served, so this does not go through the catalog.
    const stored = resourcesOf(api, definition).find(({ version }) => version.spec.storage);
    if (stored && isEstablished(definition)) {
      const resource = new Resource(api, stored.resource);
      await deleteCollection(resource, ownRequest({ verb: 'deletecollection', kind: resource.kind }), {});
      if (resource.collection.size > 0) {
        const onChange = (): void => {
          if (resource.collection.size === 0) queue.mark(name);
        };
        waits.set(name, resource.collection.subscribe({ onChange, onReset: onChange }));
        return;
      }
    }
    const metadata = { resourceVersion, finalizers: finalizers.filter((each) => each !== CLEANUP_FINALIZER) };
    await unlessRefused(client.patch(CustomResourceDefinition, { name }, { metadata }), 'NotFound', 'Conflict');
  }

  async function work(name: string): Promise<void> {
    waits.get(name)?.();
    waits.delete(name);
    const definition = definitions.get(name);
    if (definition && awaitsCleanup(definition)) await cleanUp(definition);
    // Any write decides the names again.
    else if (definition && awaitsNames(definition))
      await client.patch(CustomResourceDefinition, { name }, {}, { subresource: 'status' });
  }

  const queue = new WorkQueue({
    clock,
    signal,
    concurrency: 4,
    backoff: RETRY,
    work: (name) =>
      work(name).catch((error: unknown) => {
        log.warn(`definition ${name}: ${messageOf(error)}`);
        throw error;
      }),
  });
  definitions.onChange((now, before) => {
    for (const { metadata } of [now ?? before ?? [], definitions.list().filter(awaitsNames)].flat())
      queue.mark(metadata.name);
  });
  queue.start();
}
