// A strategic merge patch is a merge patch that knows the schema: where that names a key, a list is merged item by
// item instead of replaced. Keys that start with `$` are directives, for what merging alone cannot say.
import { badRequest, unprocessable } from '../errors.ts';
import { isObject, type JsonObject, setOwn } from '../json-value.ts';
import { lookUp } from '../meta.ts';
import { ANY_JSON, type Field, type Schema, schemaAt } from '../schema/schema.ts';
import { identityBy, orderMergedList } from './list-order.ts';

const SET_ORDER = '$setElementOrder/';
const DELETE_VALUES = '$deleteFromPrimitiveList/';

/** The result shares its unchanged parts with the inputs. */
export function applyStrategicPatch(schema: Schema, object: unknown, patch: unknown): unknown {
  if (!isObject(patch)) throw badRequest('a strategic merge patch must be an object');
  return mergeObject(schema, isObject(object) ? object : {}, patch);
}

function mergeObject(schema: Schema, original: JsonObject, patch: JsonObject): JsonObject {
  const { $patch: directive, $retainKeys: retained, ...changes } = patch;
  if (directive === 'replace') return changes;
  if (directive === 'delete') return {};
  if (directive !== undefined) throw badRequest('$patch must be "replace" or "delete"');

  const result = retained === undefined ? { ...original } : retainKeys(original, changes, retained);
  const names = new Set(Object.keys(changes).map((key) => withoutPrefix(withoutPrefix(key, SET_ORDER), DELETE_VALUES)));
  for (const name of names) {
    const merged = mergeField(schema, name, lookUp(result, name), changes);
    if (merged === undefined) delete result[name];
    else setOwn(result, name, merged);
  }
  return result;
}

function mergeField(parent: Schema, name: string, original: unknown, changes: JsonObject): unknown {
  const field = parent.type === 'object' ? parent.fields.get(name) : undefined;
  const change = lookUp(changes, name);
  if (change === null) return undefined;
  if (isObject(change) && isObject(original)) {
    const schema = (parent.type === 'object' && schemaAt(parent, name)) || ANY_JSON;
    return field?.patchStrategies.includes('replace') ? change : mergeObject(schema, original, change);
  }
  const order = listDirective(changes, SET_ORDER + name);
  let merged = original;
  if (Array.isArray(original) && Array.isArray(change)) merged = mergeList(field, original, change, order);
  else if (change !== undefined) merged = asNewValue(change);
  else if (Array.isArray(original) && order) merged = orderMergedList(original, order, original, field?.patchKey);

  const unwanted = new Set(listDirective(changes, DELETE_VALUES + name));
  return Array.isArray(merged) && unwanted.size > 0 ? merged.filter((value) => !unwanted.has(value)) : merged;
}

function mergeList(
  field: Field | undefined,
  original: unknown[],
  patch: unknown[],
  order: unknown[] | undefined,
): unknown[] {
  if (field?.schema.type !== 'list' || !field.patchStrategies.includes('merge')) return patch;
  const { patchKey, schema } = field;
  const changes = patch.filter((item) => directiveOf(item) === undefined);
  if (order) checkOrderCovers(order, changes, field);
  if (patchKey === undefined)
    return orderMergedList([...new Set([...original, ...patch])], order ?? patch, original, patchKey);

  const identify = identityBy(patchKey);
  const directives = patch.filter((item) => directiveOf(item) !== undefined);
  if (directives.some((item) => directiveOf(item) !== 'delete' && directiveOf(item) !== 'replace')) {
    throw badRequest(`$patch must be "replace" or "delete" in ${field.name}`);
  }
  if (directives.some((item) => directiveOf(item) === 'replace')) return changes;

  const deleted = new Set(directives.map(identify));
  const kept = original.filter((item) => !deleted.has(identify(item)));
  const merged = [...kept];
  // Of items that share a key, as the ports 53/TCP and 53/UDP do, the first takes the change.
  const indexes = new Map(kept.map((item, index) => [identify(item), index] as const).reverse());
  for (const change of changes) {
    const index = indexes.get(identify(change)) ?? merged.length;
    const item = merged[index];
    merged[index] = isObject(item) && isObject(change) ? mergeObject(schema.items, item, change) : change;
    indexes.set(identify(change), index);
  }
  return orderMergedList(merged, order ?? changes, kept, patchKey);
}

function checkOrderCovers(order: unknown[], changes: unknown[], { name, patchKey }: Field): void {
  const identify = identityBy(patchKey);
  let found = 0;
  for (const item of order) if (found < changes.length && identify(item) === identify(changes[found])) found++;
  if (order.length > 0 && found < changes.length) {
    throw badRequest(`the order in the patch's list ${name} does not match its ${SET_ORDER}${name}`);
  }
}

function retainKeys(original: JsonObject, changes: JsonObject, keys: unknown): JsonObject {
  if (!Array.isArray(keys)) throw badRequest('invalid patch format of retainKeys');
  const retained = new Set<unknown>(keys);
  const stray = Object.keys(changes).find((key) => changes[key] !== null && !isDirective(key) && !retained.has(key));
  if (stray !== undefined) throw unprocessable(`the patch sets ${stray}, which its $retainKeys leaves out`);
  return Object.fromEntries(Object.entries(original).filter(([key]) => retained.has(key)));
}

/** What a part of the patch stands for when there is nothing to merge it with: no nulls, and nothing that deletes. */
function asNewValue(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asNewValue).filter((item) => item !== undefined);
  if (!isObject(value)) return value;
  if (directiveOf(value) !== undefined) return undefined;
  const entries = Object.entries(value).map(([key, child]) => [key, asNewValue(child)] as const);
  return Object.fromEntries(
    entries.filter(([key, child]) => child !== null && child !== undefined && !isDirective(key)),
  );
}

function listDirective(changes: JsonObject, key: string): unknown[] | undefined {
  const value = changes[key];
  if (value === undefined || Array.isArray(value)) return value;
  throw badRequest(`${key} must be a list`);
}

function isDirective(key: string): boolean {
  return key === '$retainKeys' || key.startsWith(SET_ORDER) || key.startsWith(DELETE_VALUES);
}

function directiveOf(item: unknown): unknown {
  return isObject(item) ? item['$patch'] : undefined;
}

function withoutPrefix(key: string, prefix: string): string {
  return key.startsWith(prefix) ? key.slice(prefix.length) : key;
}
