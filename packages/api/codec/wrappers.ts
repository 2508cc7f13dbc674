// Values that are a scalar in JSON and a small message in protobuf.
import { isObject, type JsonObject } from '../json-value.ts';
import { remember } from '../remember.ts';
import { addField, type ObjectSchema, type Schema, structOf } from '../schema/schema.ts';
import { JsonText, parseJson, stringifyJson } from './json.ts';

export interface Wrapper {
  message: ObjectSchema;
  wrap(value: unknown): JsonObject;
  unwrap(message: JsonObject): unknown;
}

function timeWrapper(withMicros: boolean): Wrapper {
  return {
    message: structOf({ seconds: { type: 'int64', number: [1] }, nanos: { type: 'int32', number: [2] } }),
    wrap(time) {
      if (typeof time !== 'string') return {};
      const seconds = Date.parse(`${time.slice(0, 19)}Z`) / 1000;
      return { seconds, nanos: withMicros ? Number(time.slice(20, 26)) * 1000 : 0 };
    },
    unwrap({ seconds, nanos }) {
      if (seconds === undefined && nanos === undefined) return null;
      const clock = new Date(Number(seconds ?? 0) * 1000).toISOString().slice(0, -'.000Z'.length);
      const micros = String(Math.trunc(Number(nanos ?? 0) / 1000)).padStart(6, '0');
      return withMicros ? `${clock}.${micros}Z` : `${clock}Z`;
    },
  };
}

const rawJson: Wrapper = {
  message: structOf({ raw: { type: 'string', number: [1] } }),
  wrap: (value) => ({ raw: value instanceof JsonText ? value.text : stringifyJson(value) }),
  unwrap: ({ raw }) => (typeof raw === 'string' && raw !== '' ? parseJson(raw) : null),
};

const WRAPPERS: Partial<Record<Schema['type'], Wrapper>> = {
  Time: timeWrapper(false),
  MicroTime: timeWrapper(true),
  Quantity: {
    message: structOf({ text: { type: 'string', number: [1] } }),
    wrap: (text) => ({ text }),
    unwrap: ({ text }) => text ?? '0',
  },
  IntOrString: {
    message: structOf({
      isText: { type: 'boolean', number: [1] },
      integer: { type: 'int32', number: [2] },
      text: { type: 'string', number: [3] },
    }),
    wrap: (value) =>
      typeof value === 'string'
        ? { isText: true, integer: 0, text: value }
        : { isText: false, integer: value, text: '' },
    unwrap: ({ isText, integer, text }) => (isText ? (text ?? '') : (integer ?? 0)),
  },
};

const wrappersBySchema = new WeakMap<Schema, Wrapper>();

/** For every schema but a struct's and those of the scalars that protobuf has itself. */
export function wrapperOf(schema: Schema): Wrapper {
  if (schema.type === 'either') {
    const takesBoolean = schema.variants.fields.get('other')?.schema.type === 'boolean';
    return {
      message: schema.variants,
      wrap: (value) => (isObject(value) ? { schema: value, other: takesBoolean || undefined } : { other: value }),
      unwrap: (message) => message['schema'] ?? message['other'] ?? null,
    };
  }
  if (schema.type !== 'list') return WRAPPERS[schema.type] ?? rawJson;
  // Only as the value of a map, since a protobuf map cannot hold a repeated field.
  return remember(wrappersBySchema, schema, () => {
    const message = structOf({});
    addField(message, 'items', schema, { number: [1] });
    return { message, wrap: (items) => ({ items }), unwrap: ({ items }) => items ?? [] };
  });
}
