import { sameJson } from '../equal.ts';
import { isObject } from '../json-value.ts';
import { lookUp } from '../meta.ts';
import { ANY_JSON, type ListSchema, type ObjectSchema, type Schema } from '../schema/schema.ts';
import { type Fields, type FieldSet, LEAF, NodeBuilder } from './field-set.ts';
import { isDivisibleList, isDivisibleObject, itemsByStep } from './parts.ts';

export interface Changes {
  /** What was added or given another value. */
  written: Fields;
  removed: Fields;
}

/** The paths at which two values differ, or undefined when there are none. Undefined stands for an absent value. */
export function compare(schema: Schema, before: unknown, after: unknown): Changes | undefined {
  if (before === after) return undefined;
  if (before === undefined) return { written: everyPathIn(schema, after), removed: undefined };
  if (after === undefined) return { written: undefined, removed: everyPathIn(schema, before) };
  if (sameJson(before, after)) return undefined;
  const node = new ChangesBuilder();
  const either = (test: (value: unknown) => boolean): boolean => test(before) || test(after);
  if (isDivisibleObject(schema) && either(isObject)) compareObjects(schema, before, after, node);
  else if (isDivisibleList(schema) && either(Array.isArray)) compareLists(schema, before, after, node);
  else return { written: LEAF, removed: undefined };
  // A null, which an applied configuration may have, is an object or a list with nothing in it.
  const isRetyped = before !== null && after !== null && isObject(before) !== isObject(after);
  return { written: node.written.finish(isRetyped), removed: node.removed.finish(false) };
}

/** All the work of tracking a create is here. */
function everyPathIn(schema: Schema, value: unknown): FieldSet {
  if (typeof value !== 'object') return LEAF;
  const node = new NodeBuilder();
  if (isDivisibleObject(schema) && isObject(value)) {
    for (const key in value) {
      const field = schema.fields.get(key);
      if (value[key] !== undefined)
        node.add(field?.step ?? `f:${key}`, everyPathIn(field?.schema ?? schema.others ?? ANY_JSON, value[key]));
    }
  } else if (isDivisibleList(schema)) {
    for (const [step, items] of itemsByStep(schema, value))
      node.add(step, items.length > 1 ? LEAF : everyPathIn(schema.items, items[0]));
  }
  return node.finish(true) ?? LEAF;
}

class ChangesBuilder {
  readonly written = new NodeBuilder();
  readonly removed = new NodeBuilder();

  add(step: string, changes: Changes | undefined): void {
    this.written.add(step, changes?.written);
    this.removed.add(step, changes?.removed);
  }
}

function compareObjects(schema: ObjectSchema, beforeValue: unknown, afterValue: unknown, node: ChangesBuilder): void {
  const before = isObject(beforeValue) ? beforeValue : {};
  const after = isObject(afterValue) ? afterValue : {};
  const compareAt = (key: string, old: unknown, current: unknown): void => {
    if (old === current) return;
    const field = schema.fields.get(key);
    node.add(field?.step ?? `f:${key}`, compare(field?.schema ?? schema.others ?? ANY_JSON, old, current));
  };
  for (const key in after) compareAt(key, lookUp(before, key), after[key]);
  for (const key in before) if (!Object.hasOwn(after, key)) compareAt(key, before[key], undefined);
}

function compareLists(schema: ListSchema, beforeList: unknown, afterList: unknown, node: ChangesBuilder): void {
  const before = itemsByStep(schema, beforeList);
  const after = itemsByStep(schema, afterList);
  const compareAt = (step: string, old: unknown[] | undefined, current: unknown[] | undefined): void => {
    // Items that share a key cannot be told apart, so they are owned as one.
    const isRepeated = (old?.length ?? 0) > 1 || (current?.length ?? 0) > 1;
    node.add(step, isRepeated ? compare(ANY_JSON, old, current) : compare(schema.items, old?.[0], current?.[0]));
  };
  for (const [step, items] of after) compareAt(step, before.get(step), items);
  for (const [step, items] of before) if (!after.has(step)) compareAt(step, items, undefined);
}
