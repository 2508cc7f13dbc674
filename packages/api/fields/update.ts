import type { ManagedFieldsEntry } from '#api/types';
import { isEmptyObject } from '../json-value.ts';
import { isFieldSet, union } from './field-set.ts';
import {
  capUpdates,
  disown,
  emptyObjectOf,
  entriesFor,
  fieldsOf,
  isEntryOf,
  metadataOf,
  ownableChanges,
  sortEntries,
  type Writer,
} from './managers.ts';

export interface Update extends Writer {
  /** Undefined on create. */
  before: object | undefined;
  after: object;
}

/** The managedFields after a create, an update or a patch: the writer takes over whatever it changed. */
export function trackUpdate(update: Update): ManagedFieldsEntry[] {
  const { schema, before, after } = update;
  const entries = startingEntries(update);
  // Once they have been cleared, an object's fields are not tracked until somebody applies it.
  if (before && entries.length === 0) return entries;

  const { written, removed } = ownableChanges(before ?? emptyObjectOf(schema), after, update);
  const remaining = disown(entries, removed);
  if (!written) return remaining;
  const own = remaining.find((entry) => isEntryOf(entry, 'Update', update));
  const others = disown(
    remaining.filter((entry) => entry !== own),
    written,
  );
  return capUpdates(sortEntries([...others, ...entriesFor('Update', update, union(fieldsOf(own), written))]));
}

/** A client may rewrite the entries, or clear them with one empty entry. Most leave them out or send them back as read. */
function startingEntries({ before, after, subresource }: Update): ManagedFieldsEntry[] {
  const stored = metadataOf(before).managedFields ?? [];
  const sent = metadataOf(after).managedFields ?? [];
  if (subresource || sent.length === 0) return stored;
  if (sent.length === 1 && sent.every(isEmptyObject)) return [];
  return sent.every(isWellFormed) ? sent : stored;
}

function isWellFormed({ operation, apiVersion, fieldsType, fieldsV1 = {} }: ManagedFieldsEntry): boolean {
  const isKnownOperation = operation === 'Apply' || operation === 'Update';
  return isKnownOperation && apiVersion !== undefined && fieldsType === 'FieldsV1' && isFieldSet(fieldsV1);
}
