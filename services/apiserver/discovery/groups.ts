import { Scale } from '#api/kinds';
import type { Catalog } from '../registry/catalog.ts';
import type { Resource } from '../registry/resource.ts';
import { PART_VERBS } from '../registry/verbs.ts';
import { compareVersions } from './version-order.ts';

// These have the shape of apidiscovery.k8s.io/v2, from which the classic documents are derived.

export interface GroupVersionKind {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
}

export interface DiscoveredResource {
  readonly resource: string;
  readonly responseKind: GroupVersionKind;
  readonly scope: 'Namespaced' | 'Cluster';
  readonly singularResource: string;
  readonly verbs: readonly string[];
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  readonly subresources?: readonly { subresource: string; responseKind: GroupVersionKind; verbs: readonly string[] }[];
}

export interface DiscoveredVersion {
  readonly version: string;
  readonly resources: DiscoveredResource[];
  readonly freshness: 'Current' | 'Stale';
}

export interface DiscoveredGroup {
  /** Empty for the core group. */
  readonly metadata: { readonly name: string };
  /** The preferred one first. */
  readonly versions: DiscoveredVersion[];
}

const gvk = ({ group, version, kind }: GroupVersionKind): GroupVersionKind => ({ group, version, kind });

function describeResource({ definition, kind, verbs, subresources }: Resource): DiscoveredResource {
  const parts = [...subresources].map(([subresource, part]) => {
    if (part.type === 'action') return { subresource, responseKind: gvk(part.kind), verbs: ['create'] };
    const optionsKind = part.type === 'connect' ? part.optionsKind : undefined;
    return {
      subresource,
      responseKind: gvk({ ...kind, kind: optionsKind ?? kind.kind }),
      verbs: part.verbs ?? PART_VERBS,
    };
  });
  if (definition.scale) parts.push({ subresource: 'scale', responseKind: gvk(Scale), verbs: PART_VERBS });
  return {
    resource: kind.resource,
    responseKind: gvk(kind),
    scope: kind.namespaced ? 'Namespaced' : 'Cluster',
    singularResource: definition.singular ?? kind.kind.toLowerCase(),
    verbs,
    shortNames: definition.shortNames,
    categories: definition.categories,
    subresources:
      parts.length > 0 ? parts.sort((one, other) => one.subresource.localeCompare(other.subresource)) : undefined,
  };
}

/** In the catalog's order, which decides the group that a bare name such as `events` means to kubectl. */
export function servedGroups(catalog: Catalog): DiscoveredGroup[] {
  const groups = new Map<string, Map<string, DiscoveredResource[]>>();
  for (const resource of catalog.list()) {
    const { group, version } = resource.kind;
    const versions = groups.get(group) ?? new Map<string, DiscoveredResource[]>();
    groups.set(group, versions.set(version, [...(versions.get(version) ?? []), describeResource(resource)]));
  }
  return [...groups].map(([name, versions]) => ({
    metadata: { name },
    versions: [...versions]
      .sort(([one], [other]) => compareVersions(one, other))
      .map(([version, resources]) => ({
        version,
        resources: resources.sort((one, other) => one.resource.localeCompare(other.resource)),
        freshness: 'Current',
      })),
  }));
}
