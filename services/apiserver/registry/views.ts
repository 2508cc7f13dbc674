// Other ways to show an object than as itself.
import { badRequest } from '#api/errors';
import type { KubeObject } from '#api/kind';
import type { ListMeta } from '#api/types';
import type { Column } from './definition.ts';
import type { Resource } from './resource.ts';

export const META_VERSION = 'meta.k8s.io/v1';

export const metadataView = ({ metadata }: Pick<KubeObject, 'metadata'>): KubeObject => ({
  kind: 'PartialObjectMetadata',
  apiVersion: META_VERSION,
  metadata,
});

const NAME: Column<KubeObject> = { name: 'Name', format: 'name', cell: ({ metadata }) => metadata.name };
const CREATED_AT: Column<KubeObject> = {
  name: 'Created At',
  type: 'date',
  cell: ({ metadata }) => metadata.creationTimestamp,
};

const ROW_OBJECTS = new Map<string, (object: KubeObject) => KubeObject | null>([
  ['Metadata', metadataView],
  ['Object', (object) => object],
  ['None', () => null],
]);

/** What `kubectl get` prints. */
export function tableView(
  { api, definition }: Resource,
  objects: KubeObject[],
  metadata: ListMeta,
  options: URLSearchParams,
): object {
  const include = options.get('includeObject') || 'Metadata';
  const rowObject = ROW_OBJECTS.get(include);
  if (!rowObject) throw badRequest(`includeObject must be Metadata, Object or None, not "${include}"`);
  const columns = [...(definition.omitsNameColumn ? [] : [NAME]), ...(definition.columns ?? [CREATED_AT])];
  const nowMs = api.clock.nowMs();
  return {
    kind: 'Table',
    apiVersion: META_VERSION,
    metadata,
    columnDefinitions: columns.map(({ name, type = 'string', format = '', description = '', wide }) => ({
      name,
      type,
      format,
      description,
      priority: wide ? 1 : 0,
    })),
    rows: objects.map((object) => ({
      cells: columns.map((column) => column.cell(object, nowMs)),
      object: rowObject(object),
    })),
  };
}
