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

/** A list's JSON in pieces, with the stored bytes as they are. */
export function listJson(
  { listKind, apiVersion }: Pick<Resource, 'listKind' | 'apiVersion'>,
  list: Pick<ListOutcome, 'metadata' | 'items'>,
): Buffer[] {
  const head = JSON.stringify({ kind: listKind, apiVersion, metadata: list.metadata });
  const pieces: Buffer[] = [Buffer.from(`${head.slice(0, -1)},"items":[`)];
  for (const item of list.items) {
    if (pieces.length > 1) pieces.push(COMMA);
    pieces.push(item);
  }
  pieces.push(END_OF_LIST);
  return pieces;
}
