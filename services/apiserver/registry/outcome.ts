import { stringifyJson } from '#api/codec/json';
import type { Kind } from '#api/kind';
import type { ListMeta, Status, StatusDetails } from '#api/types';
import type { Resource } from './resource.ts';

export interface ObjectOutcome {
  readonly type: 'object';
  readonly code: number;
  /** Undefined for a Status. */
  readonly kind: Kind | undefined;
  readonly json: Buffer;
  /** The resourceVersion of the change that a write made. */
  readonly changedAt?: number;
  /** Of an object that is stored. */
  readonly key?: string;
}

export interface ListOutcome {
  readonly type: 'list';
  readonly metadata: ListMeta;
  readonly items: Buffer[];
  /** The resourceVersion of the collection's latest change. */
  readonly changedAt: number;
}

/** What the registry answers. Each door turns it into its own protocol. */
export type Outcome = ObjectOutcome | ListOutcome;

export const objectOutcome = (code: number, kind: Kind | undefined, value: object): ObjectOutcome => ({
  type: 'object',
  code,
  kind,
  json: Buffer.from(stringifyJson(value)),
});

export function success(code: number, details?: StatusDetails): ObjectOutcome {
  const status: Status = { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details };
  return objectOutcome(code, undefined, code === 200 ? status : { ...status, code });
}

const COMMA = Buffer.from(',');
const END_OF_LIST = Buffer.from(']}');

/** An object with one long array, whose elements are already JSON. */
export interface Listing {
  readonly head: object;
  readonly key: 'items' | 'rows';
  readonly items: readonly Buffer[];
}

export const listingOf = (
  { listKind, apiVersion }: Pick<Resource, 'listKind' | 'apiVersion'>,
  { metadata, items }: Pick<ListOutcome, 'metadata' | 'items'>,
): Listing => ({ head: { kind: listKind, apiVersion, metadata }, key: 'items', items });

/** Its JSON in pieces, with the items' bytes as they are. */
export function listJson({ head, key, items }: Listing): Buffer[] {
  const pieces: Buffer[] = [Buffer.from(`${JSON.stringify(head).slice(0, -1)},"${key}":[`)];
  for (const item of items) {
    if (pieces.length > 1) pieces.push(COMMA);
    pieces.push(item);
  }
  pieces.push(END_OF_LIST);
  return pieces;
}
