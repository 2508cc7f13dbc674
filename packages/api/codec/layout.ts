import { remember } from '../remember.ts';
import type { Field, ObjectSchema } from '../schema/schema.ts';

/** A message's fields by number, in rising order. An inner layout is a message whose fields JSON has inline. */
export type Layout = Map<number, Field | Layout>;

const layouts = new WeakMap<ObjectSchema, Layout>();

export function layoutOf(schema: ObjectSchema): Layout {
  return remember(layouts, schema, () => arrange([...schema.fields.values()], 0));
}

function arrange(fields: Field[], level: number): Layout {
  const numbers = [...new Set(fields.flatMap((field) => field.number[level] ?? []))].sort((a, b) => a - b);
  return new Map(
    numbers.map((number) => {
      const here = fields.filter((field) => field.number[level] === number);
      return [number, here.find((field) => field.number.length === level + 1) ?? arrange(here, level + 1)];
    }),
  );
}

export const WIRE = { varint: 0, fixed64: 1, delimited: 2 } as const;

export function wireTypeOf(type: Field['schema']['type']): number {
  if (type === 'boolean' || type === 'int32' || type === 'int64') return WIRE.varint;
  return type === 'double' ? WIRE.fixed64 : WIRE.delimited;
}
