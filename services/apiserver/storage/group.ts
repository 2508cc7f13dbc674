import { END_OF_REVISION } from './versions.ts';

/** What grouping needs to know of a transaction. Every key that it edits is among those that it reads. */
export interface Member {
  readonly reads: ReadonlyMap<string, unknown>;
  readonly edits: ReadonlyMap<string, { readonly json: Buffer | undefined }>;
}

/** etcd's default. It counts a group's size plus its widest member. */
export const MAX_OPERATIONS = 128;
/** A member that is larger than this commits alone, so that etcd refusing it fails no neighbour. */
export const MAX_GROUP_BYTES = 2 ** 20;

function bytesOf({ edits }: Member): number {
  let bytes = 0;
  for (const [key, { json }] of edits) bytes += key.length + (json?.length ?? 0);
  return bytes;
}

const anyIn = (keys: Iterable<string>, set: Set<string>): boolean => [...keys].some((key) => set.has(key));

/** Splits waiting transactions into those that can share the next etcd transaction, and the rest. The first always goes. */
export function formGroup<W extends { readonly transaction: Member }>(
  waiting: readonly W[],
): { group: W[]; rest: W[] } {
  const group: W[] = [];
  const rest: W[] = [];
  const [read, edited] = [new Set<string>(), new Set<string>()];
  let [bytes, widest] = [0, 0];
  let full = false;
  for (const each of waiting) {
    const { reads, edits } = each.transaction;
    const size: number = full ? 0 : bytesOf(each.transaction);
    full ||=
      group.length > 0 &&
      (group.length + 1 + Math.max(widest, reads.size) > MAX_OPERATIONS ||
        edited.size + edits.size > END_OF_REVISION ||
        bytes + size > MAX_GROUP_BYTES);
    // etcd evaluates all compares before any edit, so members that touch each other's keys would both pass.
    if (full || anyIn(reads.keys(), edited) || anyIn(edits.keys(), read)) {
      rest.push(each);
      continue;
    }
    group.push(each);
    for (const key of reads.keys()) read.add(key);
    for (const key of edits.keys()) edited.add(key);
    bytes += size;
    widest = Math.max(widest, reads.size);
  }
  return { group, rest };
}
