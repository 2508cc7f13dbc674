// How a value divides into parts that different managers can own.
import { stringifyJson } from '../codec/json.ts';
import { isObject } from '../json-value.ts';
import { lookUp } from '../meta.ts';
import type { ListSchema, ObjectSchema, Schema } from '../schema/schema.ts';

export function isDivisibleObject(schema: Schema): schema is ObjectSchema {
  return schema.type === 'object' && !schema.atomic;
}

export function isDivisibleList(schema: Schema): schema is ListSchema {
  return schema.type === 'list' && schema.ownership !== 'atomic';
}

export function stepToField(schema: ObjectSchema, key: string): string {
  return schema.fields.get(key)?.step ?? `f:${key}`;
}

/** A key that the item leaves out counts with its default, so a port is the same port with and without `protocol: TCP`. */
export function stepToItem({ ownership, keys, items }: ListSchema, item: unknown): string {
  if (ownership === 'set' || !isObject(item)) return `v:${stringifyJson(item)}`;
  let pairs = '';
  for (const key of keys) {
    const value = lookUp(item, key) ?? (items.type === 'object' ? items.fields.get(key)?.default : undefined);
    if (value !== undefined) pairs += `${pairs && ','}"${key}":${stringifyJson(value)}`;
  }
  return `k:{${pairs}}`;
}

/** Updates may repeat a key, as two variables of one name do, so a step leads to one item or to several. */
export function itemsByStep(schema: ListSchema, list: unknown): Map<string, unknown[]> {
  const groups = new Map<string, unknown[]>();
  for (const item of Array.isArray(list) ? list : []) {
    const step = stepToItem(schema, item);
    const group = groups.get(step);
    if (group) group.push(item);
    else groups.set(step, [item]);
  }
  return groups;
}
