import { sameJson } from '#api/equal';
import { CustomResourceDefinition } from '#api/kinds';
import type { Apiserver } from '../apiserver.ts';
import { isEstablished } from './definitions/names.ts';
import { resourcesOf } from './instances/resource.ts';

const servedParts = (definition: CustomResourceDefinition | undefined): unknown =>
  definition && isEstablished(definition) ? [definition.spec, definition.status.acceptedNames] : undefined;

/** Keeps the catalog in step with the definitions in memory, so a request that sees a definition also finds its kind. */
export function serveCustomResources(api: Apiserver): void {
  api.storage.mirror(CustomResourceDefinition).onChange((now, before) => {
    // Replacing a resource ends its watches.
    if (sameJson(servedParts(now), servedParts(before))) return;
    if (before && isEstablished(before)) {
      const { group, names, versions } = before.spec;
      for (const { name } of versions) api.catalog.remove({ group, version: name, resource: names.plural });
    }
    if (now && isEstablished(now)) {
      for (const { resource, version } of resourcesOf(api, now)) if (version.spec.served) api.catalog.add(resource);
    }
  });
}
