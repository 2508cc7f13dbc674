// The three walks of server-side apply: what a configuration claims, merging it in, and removing what it let go of.
import { badRequest } from '../errors.ts';
import { isEmptyObject, isObject, type JsonObject, setOwn } from '../json-value.ts';
import { lookUp } from '../meta.ts';
import { ANY_JSON, type ListSchema, type Schema, schemaAt } from '../schema/schema.ts';
import { describeStep, type Fields, includesSelf, LEAF, NodeBuilder } from './field-set.ts';
import { isDivisibleList, isDivisibleObject, itemsByStep, stepToField, stepToItem } from './parts.ts';

/** The fields that a configuration claims: its leaves, the keys of its maps and the items of its lists. */
export function claimedBy(schema: Schema, value: unknown, path: string[] = []): Fields {
  const node = new NodeBuilder();
  const claim = (step: string, child: Schema | undefined, childValue: unknown, isEntry: boolean): void => {
    path.push(step);
    if (!child) throw invalidConfiguration(path, 'field not declared in schema');
    const claimed = claimedBy(child, childValue, path);
    path.pop();
    node.add(step, isEntry && !includesSelf(claimed) ? withSelf(claimed) : claimed);
  };
  if (isDivisibleObject(schema) && isObject(value) && !isEmptyObject(value)) {
    for (const key in value)
      claim(stepToField(schema, key), schemaAt(schema, key), value[key], !schema.fields.has(key));
  } else if (isDivisibleList(schema) && Array.isArray(value)) {
    for (const [step, items] of itemsByStep(schema, value)) {
      if (items.length > 1) throw invalidConfiguration(path, `duplicate entries for key ${describeStep(step)}`);
      if (step === 'k:{}') throw invalidConfiguration(path, `an item omits its keys, ${schema.keys.join(' and ')}`);
      claim(step, schema.items, items[0], true);
    }
  } else {
    return LEAF;
  }
  return node.finish(false);
}

function withSelf(set: Fields): Fields {
  return set ? { '.': LEAF, ...set } : LEAF;
}

function invalidConfiguration(path: string[], cause: string): Error {
  return badRequest(`failed to create typed patch object: ${path.map(describeStep).join('')}: ${cause}`);
}

export function mergeConfiguration(schema: Schema, live: unknown, wanted: unknown): unknown {
  if (isDivisibleObject(schema) && isObject(live) && !isEmptyObject(live) && (isObject(wanted) || wanted === null)) {
    const merged = { ...live };
    for (const key in wanted) {
      setOwn(merged, key, mergeConfiguration(schemaAt(schema, key) ?? ANY_JSON, lookUp(live, key), wanted[key]));
    }
    return merged;
  }
  if (isDivisibleList(schema) && Array.isArray(live) && live.length > 0 && (Array.isArray(wanted) || wanted === null)) {
    return mergeList(schema, live, wanted ?? []);
  }
  return wanted;
}

/** The configuration's items come in its order. The others stay ahead of those that they were ahead of. */
function mergeList(schema: ListSchema, live: unknown[], wanted: unknown[]): unknown[] {
  const liveItems = itemsByStep(schema, live);
  const pending = wanted.map((item) => {
    const step = stepToItem(schema, item);
    const matches = liveItems.get(step);
    return { step, item: mergeConfiguration(schema.items, matches?.length === 1 ? matches[0] : undefined, item) };
  });
  const wantedSteps = new Set(pending.map(({ step }) => step));
  const shared = pending.flatMap(({ step }, index) => (liveItems.has(step) ? [{ step, index }] : [])).reverse();

  const result: unknown[] = [];
  let taken = 0;
  const takeUpTo = (end: number): void => {
    for (; taken < end; taken++) result.push(pending[taken]?.item);
  };
  for (const item of live) {
    const step = stepToItem(schema, item);
    if (!wantedSteps.has(step)) result.push(item);
    else if (step === shared.at(-1)?.step) takeUpTo((shared.pop()?.index ?? 0) + 1);
  }
  takeUpTo(pending.length);
  return result;
}

/**
 * Removes what the applier has `released` and nobody, the applier included, has `owned` besides.
 * Returns undefined when nothing is left of the value.
 */
export function removeAbandoned(
  schema: Schema,
  value: unknown,
  released: Fields,
  owned: Fields,
  keys: string[] = [],
): unknown {
  if (!released) return value;
  if (isDivisibleObject(schema) && isObject(value) && !isEmptyObject(value)) {
    const kept: JsonObject = {};
    for (const key in value) {
      const step = stepToField(schema, key);
      // A struct goes with the last of its owned fields, and takes its defaults along.
      const isAbandoned = schema.fields.has(key)
        ? released[step] && !owned?.[step]
        : isLetGo(released[step], owned?.[step]);
      if (isAbandoned && !keys.includes(key)) continue;
      const child = removeAbandoned(schemaAt(schema, key) ?? ANY_JSON, value[key], released[step], owned?.[step]);
      if (child !== undefined) setOwn(kept, key, child);
    }
    return isEmptyObject(kept) && !includesSelf(owned) ? undefined : kept;
  }
  if (isDivisibleList(schema) && Array.isArray(value)) {
    return value.flatMap((item: unknown) => {
      const step = stepToItem(schema, item);
      return isLetGo(released[step], owned?.[step])
        ? []
        : [removeAbandoned(schema.items, item, released[step], owned?.[step], schema.keys)];
    });
  }
  return value;
}

function isLetGo(released: Fields, owned: Fields): boolean {
  return includesSelf(released) && !includesSelf(owned);
}
