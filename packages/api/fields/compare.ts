import { sameJson } from '../equal.ts';
import { isObject } from '../json-value.ts';
import { lookUp } from '../meta.ts';
import { ANY_JSON, type ListSchema, type ObjectSchema, type Schema } from '../schema/schema.ts';
import { type Fields, LEAF, NodeBuilder } from './field-set.ts';
import { isDivisibleList, isDivisibleObject, itemsByStep } from './parts.ts';

export interface Changes {
  /** What was added or given another value. */
  written: Fields;
  removed: Fields;
}

const WRITTEN: Changes = { written: LEAF, removed: undefined };
const REMOVED: Changes = { written: undefined, removed: LEAF };

/** The paths at which two values differ, or undefined when there are none. Undefined stands for an absent value. */
export function compare(schema: Schema, before: unknown, after: unknown): Changes | undefined {
  if (before === after) return undefined;
  const hasBoth = before !== undefined && after !== undefined;
  if (hasBoth && sameJson(before, after)) return undefined;
  const node = new ChangesBuilder();
  const either = (test: (value: unknown) => boolean): boolean => test(before) || test(after);
  if (isDivisibleObject(schema) && either(isObject)) compareObjects(schema, before, after, node);
  else if (isDivisibleList(schema) && either(Array.isArray)) compareLists(schema, before, after, node);
  else return after === undefined ? REMOVED : WRITTEN;
  // A null, which an applied configuration may have, is an object or a list with nothing in it.
  const isRetyped = hasBoth && before !== null && after !== null && isObject(before) !== isObject(after);
  return {
    written: node.written.finish(before === undefined || isRetyped),
    removed: node.removed.finish(after === undefined),
  };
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
