// Other ways to show an object than as itself. They splice its stored bytes, and parse only what a cell needs.
import { parseJson, stringifyJson } from '#api/codec/json';
import { metadataOf, parseWithoutManagedFields } from '#api/codec/parts';
import { badRequest } from '#api/errors';
import type { KubeObject } from '#api/kind';
import type { ListMeta } from '#api/types';
import type { Column } from './definition.ts';
import type { Resource } from './resource.ts';

export const PARTIAL_OBJECT = { kind: 'PartialObjectMetadata', apiVersion: 'meta.k8s.io/v1' };
export const PARTIAL_LIST = { ...PARTIAL_OBJECT, kind: 'PartialObjectMetadataList' };

const PARTIAL_OPENS = Buffer.from(`${JSON.stringify(PARTIAL_OBJECT).slice(0, -1)},"metadata":`);
const CLOSES = Buffer.from('}');
const NULL = Buffer.from('null');

const partialPieces = (json: Buffer): Buffer[] => [PARTIAL_OPENS, metadataOf(json), CLOSES];

export const metadataView = (json: Buffer): Buffer => Buffer.concat(partialPieces(json));

const NAME: Column<KubeObject> = { name: 'Name', format: 'name', cell: ({ metadata }) => metadata.name };
const CREATED_AT: Column<KubeObject> = {
  name: 'Created At',
  type: 'date',
  cell: ({ metadata }) => metadata.creationTimestamp,
};

const ROW_OBJECTS = new Map<string, (json: Buffer) => Buffer[]>([
  ['Metadata', partialPieces],
  ['Object', (json) => [json]],
  ['None', () => [NULL]],
]);

/** What `kubectl get` prints. */
export interface TableView {
  /** The table without its rows. */
  readonly headOf: (metadata: ListMeta) => object;
  readonly rowOf: (json: Buffer) => Buffer;
}

export function tableView({ api, definition }: Resource, options: URLSearchParams): TableView {
  const include = options.get('includeObject') || 'Metadata';
  const rowObject = ROW_OBJECTS.get(include);
  if (!rowObject) throw badRequest(`includeObject must be Metadata, Object or None, not "${include}"`);
  const columns = [...(definition.omitsNameColumn ? [] : [NAME]), ...(definition.columns ?? [CREATED_AT])];
  const columnDefinitions = columns.map(({ name, type = 'string', format = '', description = '', wide }) => ({
    name,
    type,
    format,
    description,
    priority: wide ? 1 : 0,
  }));
  // A custom resource's column may show any field.
  const parse = definition.custom ? parseJson : parseWithoutManagedFields;
  return {
    headOf: (metadata) => ({ kind: 'Table', apiVersion: PARTIAL_OBJECT.apiVersion, metadata, columnDefinitions }),
    rowOf(json) {
      const object = parse(json) as KubeObject;
      const nowMs = api.clock.nowMs();
      const cells = stringifyJson(columns.map((column) => column.cell(object, nowMs)));
      return Buffer.concat([Buffer.from(`{"cells":${cells},"object":`), ...rowObject(json), CLOSES]);
    },
  };
}
