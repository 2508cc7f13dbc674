import type { Kind } from '#api/kind';
import type { Catalog } from '../registry/catalog.ts';
import type { Resource } from '../registry/resource.ts';
import { compareVersions } from './version-order.ts';

/** Each stored collection once, for the controllers that work on every kind. */
export function storedResources(catalog: Catalog): (Kind & { verbs: readonly string[] })[] {
  const byCollection = new Map<string, Resource>();
  const resources = catalog.list().sort((one, other) => compareVersions(one.kind.version, other.kind.version));
  for (const resource of resources) {
    const { conversion } = resource.definition;
    const inOtherGroup = conversion && conversion.storedAs.group !== resource.kind.group;
    if (!resource.verbs.includes('watch') || inOtherGroup || byCollection.has(resource.collectionName)) continue;
    byCollection.set(resource.collectionName, resource);
  }
  return [...byCollection.values()].map(({ kind, verbs }) => ({ ...kind, verbs }));
}
