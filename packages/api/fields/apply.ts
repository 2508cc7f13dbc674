import type { ManagedFieldsEntry } from '#api/types';
import { badRequest } from '../errors.ts';
import { sameJson } from '../equal.ts';
import { isObject } from '../json-value.ts';
import { normalize } from '../schema/normalize.ts';
import { claimedBy, mergeConfiguration, removeAbandoned } from './configuration.ts';
import { checkConflicts } from './conflicts.ts';
import { difference, union } from './field-set.ts';
import { fieldsFromClientSideApply, withLastApplied } from './last-applied.ts';
import {
  disown,
  emptyObjectOf,
  entriesFor,
  fieldsOf,
  isEntryOf,
  metadataOf,
  ownable,
  ownableChanges,
  sortEntries,
  type Writer,
} from './managers.ts';

export interface Apply extends Writer {
  /** Undefined when the apply creates the object. */
  live: object | undefined;
  configuration: unknown;
  /** Take fields over from other managers instead of failing with a conflict. */
  force: boolean;
}

/**
 * Server-side apply. Returns the object with the configuration merged in, without the fields that this manager alone
 * had set and now leaves out, and with its managedFields. It is normalized, but has no defaults yet.
 */
export function applyConfiguration(apply: Apply): object {
  const { schema, configuration, force } = apply;
  if (!isObject(configuration)) throw badRequest('an applied configuration must be an object');
  if (metadataOf(configuration).managedFields) throw badRequest('metadata.managedFields must be nil');
  const live = apply.live ?? emptyObjectOf(schema);
  const entries = metadataOf(live).managedFields ?? entriesBeforeFirstApply(apply);
  const own = entries.find((entry) => isEntryOf(entry, 'Apply', apply));
  const others = entries.filter((entry) => entry !== own);

  const claimed = claimedBy(schema, configuration);
  const released = difference(fieldsOf(own), claimed);
  const owned = released && others.map(fieldsOf).reduce(union, claimed);
  const merged = removeAbandoned(schema, mergeConfiguration(schema, live, configuration), released, owned) ?? {};
  const result = normalize(schema, withLastApplied(merged, configuration, apply.manager));

  const { written, removed } = ownableChanges(live, merged, apply);
  if (!force && written) checkConflicts(others, difference(written, fieldsFromClientSideApply(live, apply)));

  const fields = ownable(claimed, apply);
  const time = sameJson(result, live) ? own?.time : undefined;
  const managedFields = sortEntries([
    ...disown(others, union(written, removed)),
    ...entriesFor('Apply', apply, fields, time),
  ]);
  return { ...result, metadata: { ...metadataOf(result), managedFields } };
}

/** What was there before anybody tracked it has an owner too, or an apply could overwrite it unnoticed. */
function entriesBeforeFirstApply(apply: Apply): ManagedFieldsEntry[] {
  if (!apply.live) return [];
  const { written } = ownableChanges(emptyObjectOf(apply.schema), apply.live, apply);
  return entriesFor('Update', { ...apply, manager: 'before-first-apply' }, written);
}

/**
 * Whether a write, with its defaults filled in, would change nothing but the times in managedFields. Such a write must
 * not be stored: a configuration that leaves defaults out of an atomic list looks like a change on every apply.
 */
export function changesOnlyTimes(before: object, after: object): boolean {
  const timeless = (object: object): object => {
    const metadata = metadataOf(object);
    const entries = metadata.managedFields?.map((entry) => ({ ...entry, time: undefined }));
    return { ...object, metadata: { ...metadata, managedFields: entries && sortEntries(entries) } };
  };
  return sameJson(timeless(before), timeless(after));
}
