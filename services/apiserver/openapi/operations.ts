// What a resource's paths offer, in a form from which both versions of OpenAPI are written.
import { apiVersionOf } from '#api/kind';
import { Scale } from '#api/kinds';
import type { ResourceDefinition } from '../registry/definition.ts';
import type { Definition, Definitions, GroupVersionKind } from './definitions.ts';

export interface Operation {
  readonly path: string;
  readonly method: string;
  readonly action: string;
  readonly kind: GroupVersionKind;
  readonly query: readonly string[];
  readonly body?: { readonly mediaTypes: readonly string[]; readonly schema: Definition };
  readonly reply: Definition;
}

/** kubectl leaves validation to the server when it finds `fieldValidation` here. */
const WRITE_QUERY = ['dryRun', 'fieldManager', 'fieldValidation'];
const DELETE_QUERY = ['dryRun', 'gracePeriodSeconds', 'propagationPolicy'];
const SELECT_QUERY = ['labelSelector', 'fieldSelector'];
const LIST_QUERY = [...SELECT_QUERY, 'limit', 'continue', 'resourceVersion', 'resourceVersionMatch'];
const WATCH_QUERY = ['watch', 'allowWatchBookmarks', 'sendInitialEvents', 'timeoutSeconds'];

const PATCH_TYPES = ['application/apply-patch+yaml', 'application/json-patch+json', 'application/merge-patch+json'];
const STRATEGIC_PATCH = 'application/strategic-merge-patch+json';
const PART_VERBS = ['get', 'update', 'patch'];

export function typeOfParameter(name: string): string {
  if (['limit', 'timeoutSeconds', 'gracePeriodSeconds'].includes(name)) return 'integer';
  return ['watch', 'allowWatchBookmarks', 'sendInitialEvents', 'force'].includes(name) ? 'boolean' : 'string';
}

export function pathParameters(path: string): string[] {
  return ['name', 'namespace'].filter((name) => path.includes(`{${name}}`));
}

/** Such as `api/v1` and `apis/apps/v1`. */
export function groupVersionPath(kind: { group: string; version: string }): string {
  return `${kind.group === '' ? 'api' : 'apis'}/${apiVersionOf(kind)}`;
}

export function operationsOf(resource: ResourceDefinition, definitions: Definitions): Operation[] {
  const { kind, openApi, verbs = ['list', 'create', 'deletecollection', 'delete', ...PART_VERBS] } = resource;
  const root = `/${groupVersionPath(kind)}`;
  const collection = `${root}${kind.namespaced ? '/namespaces/{namespace}' : ''}/${kind.resource}`;
  const item = `${collection}/{name}`;

  const at = (path: string, verb: string, target: GroupVersionKind = kind): Operation[] => {
    const schema = definitions.kind(target, target === kind ? openApi : undefined);
    const shape = shapeOf(verb, schema, resource, definitions);
    return shape ? [{ path, kind: { group: target.group, version: target.version, kind: target.kind }, ...shape }] : [];
  };
  const subresources = Object.entries(resource.subresources ?? {}).flatMap(([name, subresource]) => {
    if (subresource.type === 'action') return at(`${item}/${name}`, 'create', subresource.kind);
    return subresource.type === 'part'
      ? (subresource.verbs ?? PART_VERBS).flatMap((verb) => at(`${item}/${name}`, verb))
      : [];
  });
  return [
    ...verbs.flatMap((verb) => at(['list', 'create', 'deletecollection'].includes(verb) ? collection : item, verb)),
    ...(kind.namespaced && verbs.includes('list') ? at(`${root}/${kind.resource}`, 'list') : []),
    ...(resource.status ? PART_VERBS.flatMap((verb) => at(`${item}/status`, verb)) : []),
    ...(resource.scale ? PART_VERBS.flatMap((verb) => at(`${item}/scale`, verb, Scale)) : []),
    ...subresources,
  ];
}

type Shape = Omit<Operation, 'path' | 'kind'>;

function shapeOf(
  verb: string,
  schema: Definition,
  resource: ResourceDefinition,
  definitions: Definitions,
): Shape | undefined {
  switch (verb) {
    case 'get':
      return { method: 'get', action: verb, query: [], reply: schema };
    case 'list':
      return { method: 'get', action: verb, query: [...LIST_QUERY, ...WATCH_QUERY], reply: definitions.list(resource) };
    case 'create':
    case 'update': {
      const method = verb === 'create' ? 'post' : 'put';
      return { method, action: method, query: WRITE_QUERY, body: { mediaTypes: ['*/*'], schema }, reply: schema };
    }
    case 'patch': {
      const mediaTypes = resource.custom ? PATCH_TYPES : [...PATCH_TYPES, STRATEGIC_PATCH];
      const body = { mediaTypes, schema: definitions.type('Patch') };
      return { method: verb, action: verb, query: [...WRITE_QUERY, 'force'], body, reply: schema };
    }
    case 'delete':
    case 'deletecollection': {
      const query = verb === 'delete' ? DELETE_QUERY : [...DELETE_QUERY, ...SELECT_QUERY];
      const body = { mediaTypes: ['*/*'], schema: definitions.type('DeleteOptions') };
      return { method: 'delete', action: verb, query, body, reply: definitions.type('Status') };
    }
    default:
      return undefined;
  }
}
