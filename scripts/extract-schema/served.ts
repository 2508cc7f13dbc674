import { execFileSync } from 'node:child_process';
import type { KindFacts } from '#api/schema/table-format';

export interface Definition {
  $ref?: string;
  allOf?: Definition[];
  type?: string;
  format?: string;
  default?: unknown;
  enum?: string[];
  items?: Definition;
  additionalProperties?: Definition;
  properties?: Record<string, Definition>;
  required?: string[];
  'x-kubernetes-group-version-kind'?: { group: string; version: string; kind: string }[];
  'x-kubernetes-list-type'?: 'atomic' | 'set' | 'map';
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-map-type'?: string;
  'x-kubernetes-patch-strategy'?: string;
  'x-kubernetes-patch-merge-key'?: string;
}

export interface Served {
  definitions: Map<string, Definition>;
  /** By the id of the kind's definition. */
  kinds: Map<string, Omit<KindFacts, 'type'>>;
}

interface ResourceList {
  groupVersion: string;
  resources: { name: string; kind: string; namespaced: boolean; group?: string; version?: string }[];
}

const MAX_REPLY_BYTES = 64 * 1024 * 1024;

/** Asks a running kube-apiserver, which must have no custom resources, for its OpenAPI v3 and its discovery. */
export function readServed(kubectlPath: string, kubeconfig: string): Served {
  const get = (path: string): unknown => {
    const args = ['--kubeconfig', kubeconfig, 'get', '--raw', path];
    return JSON.parse(execFileSync(kubectlPath, args, { encoding: 'utf8', maxBuffer: MAX_REPLY_BYTES }));
  };
  const served: Served = { definitions: new Map(), kinds: new Map() };
  const { paths } = get('/openapi/v3') as { paths: object };
  const lists: ResourceList[] = [];
  for (const path of Object.keys(paths).filter((path) => /^(api|apis\/[^/]+)\/v/.test(path))) {
    const { components } = get(`/openapi/v3/${path}`) as { components: { schemas: Record<string, Definition> } };
    for (const [id, definition] of Object.entries(components.schemas)) served.definitions.set(id, definition);
    lists.push(get(`/${path}`) as ResourceList);
  }
  for (const list of lists) addKinds(served, list);
  return served;
}

function addKinds({ definitions, kinds }: Served, { groupVersion, resources }: ResourceList): void {
  const [listVersion = '', listGroup = ''] = groupVersion.split('/').reverse();
  for (const { name, kind, namespaced, group = listGroup, version = listVersion } of resources) {
    const id = [...definitions].find(([, definition]) =>
      definition['x-kubernetes-group-version-kind']?.some(
        (each) => each.group === group && each.version === version && each.kind === kind,
      ),
    )?.[0];
    // Options, such as those of pods/exec, have no definition. A resource is listed before its subresources.
    if (id === undefined || kinds.has(id)) continue;
    kinds.set(id, { group, version, kind, resource: name.replace(/.*\//, ''), namespaced });
  }
}
