// The entries of metadata.managedFields: who set which fields, and how.
import type { ManagedFieldsEntry, ObjectMeta } from '#api/types';
import type { JsonObject } from '../json-value.ts';
import { remember } from '../remember.ts';
import { normalize } from '../schema/normalize.ts';
import type { Schema } from '../schema/schema.ts';
import { type Changes, compare } from './compare.ts';
import { difference, type Fields, type FieldSet, filterSteps, LEAF, union } from './field-set.ts';

/** Who writes, and through which endpoint. */
export interface Writer {
  schema: Schema;
  manager: string;
  apiVersion: string;
  subresource?: string | undefined;
  /** RFC 3339. */
  now: string;
  /** False for the fields that this endpoint resets, such as `status`. */
  owns: (topLevelField: string) => boolean;
}

/** An object that many programs update must not grow without end. */
const MAX_UPDATE_ENTRIES = 10;

/** The server's own, or part of the object's identity. */
const NEVER_OWNED: FieldSet = {
  'f:apiVersion': LEAF,
  'f:kind': LEAF,
  'f:metadata': Object.fromEntries(
    [
      '.',
      ...[
        'name',
        'namespace',
        'creationTimestamp',
        'selfLink',
        'uid',
        'generation',
        'managedFields',
        'resourceVersion',
      ].map((name) => `f:${name}`),
    ].map((step) => [step, LEAF]),
  ),
};

export function metadataOf(object: object | undefined): ObjectMeta {
  return (object as { metadata?: ObjectMeta } | undefined)?.metadata ?? {};
}

export function fieldsOf(entry: ManagedFieldsEntry | undefined): Fields {
  return filterSteps(entry?.fieldsV1 as Fields, () => true);
}

export function ownable(set: Fields, { owns }: Writer): Fields {
  return difference(
    filterSteps(set, (step) => owns(step.slice('f:'.length))),
    NEVER_OWNED,
  );
}

const emptyObjects = new WeakMap<Schema, object>();

/** What a create is compared with. The structs that Go always sends are there already, so nobody comes to own them. */
export function emptyObjectOf(schema: Schema): object {
  return remember(emptyObjects, schema, () => normalize(schema, {}));
}

export function ownableChanges(before: object, after: object, writer: Writer): Changes {
  const relevant = (object: object): JsonObject => {
    const fields = Object.entries(object).filter(([name]) => writer.owns(name));
    return { ...Object.fromEntries(fields), metadata: { ...metadataOf(object), managedFields: undefined } };
  };
  const changes = compare(writer.schema, relevant(before), relevant(after));
  return { written: ownable(changes?.written, writer), removed: ownable(changes?.removed, writer) };
}

export function isEntryOf(entry: ManagedFieldsEntry, operation: string, writer: Writer): boolean {
  return (
    entry.manager === (writer.manager || undefined) &&
    entry.operation === operation &&
    entry.subresource === (writer.subresource || undefined) &&
    // An applier is the same applier in every version.
    (operation === 'Apply' || entry.apiVersion === writer.apiVersion)
  );
}

/** No entry when there are no fields. Its keys are in the order that `normalize` gives them. */
export function entriesFor(operation: string, writer: Writer, fields: Fields, time = writer.now): ManagedFieldsEntry[] {
  if (!fields) return [];
  const { manager, apiVersion, subresource } = writer;
  const entry = { operation, apiVersion, time, fieldsType: 'FieldsV1', fieldsV1: fields };
  return [{ ...(manager ? { manager } : {}), ...entry, ...(subresource ? { subresource } : {}) }];
}

/** Takes fields away from every entry, and drops the entries that are left with none. */
export function disown(entries: ManagedFieldsEntry[], fields: Fields): ManagedFieldsEntry[] {
  if (!fields) return entries;
  return entries.flatMap((entry) => {
    const fieldsV1 = difference(fieldsOf(entry), fields);
    return fieldsV1 ? [{ ...entry, fieldsV1 }] : [];
  });
}

/** Applies come first, then the oldest. */
export function sortEntries(entries: ManagedFieldsEntry[]): ManagedFieldsEntry[] {
  const rank = ({ operation, time, manager, apiVersion, subresource }: ManagedFieldsEntry): string =>
    [operation, time, manager, apiVersion, subresource].join('\0');
  return entries.length < 2 ? entries : entries.toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

/** Folds the oldest updates of sorted entries into one. */
export function capUpdates(entries: ManagedFieldsEntry[]): ManagedFieldsEntry[] {
  const updates = entries.filter((entry) => entry.operation === 'Update');
  if (updates.length <= MAX_UPDATE_ENTRIES) return entries;
  const oldest = updates.slice(0, updates.length - MAX_UPDATE_ENTRIES + 1);
  const fieldsV1 = oldest.map(fieldsOf).reduce(union);
  const { apiVersion, time } = oldest.at(-1) ?? {};
  const ancient = {
    manager: 'ancient-changes',
    operation: 'Update',
    apiVersion,
    time,
    fieldsType: 'FieldsV1',
    fieldsV1,
  };
  return sortEntries([ancient, ...entries.filter((entry) => !oldest.includes(entry))]);
}
