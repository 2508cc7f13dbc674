import protobuf, { type Reader } from 'protobufjs/minimal.js';
import { fromInteger, type JsonObject, MAX_NESTING, setOwn, tooDeep } from '../json-value.ts';
import type { Field, ObjectSchema, Schema } from '../schema/schema.ts';
import { type Layout, layoutOf, WIRE, wireTypeOf } from './layout.ts';
import { wrapperOf } from './wrappers.ts';

/** Reads a protobuf message into its JSON form. Fields that the schema lacks are skipped. */
export function readMessage(schema: ObjectSchema, bytes: Uint8Array): JsonObject {
  return readFields(protobuf.Reader.create(bytes), bytes.length, layoutOf(schema), {}, 0);
}

function readFields(reader: Reader, end: number, layout: Layout, into: JsonObject, depth: number): JsonObject {
  if (depth >= MAX_NESTING) throw tooDeep();
  while (reader.pos < end) {
    const tag = reader.uint32();
    const place = layout.get(tag >>> 3);
    if (place === undefined) reader.skipType(tag & 7);
    else if (place instanceof Map) readFields(reader, endOf(reader, tag), place, into, depth);
    else readField(reader, tag, place, into, depth + 1);
  }
  if (reader.pos > end) throw new Error('a field runs past the end of its message');
  return into;
}

function readField(reader: Reader, tag: number, { name, schema }: Field, into: JsonObject, depth: number): void {
  if (schema.type === 'list') {
    const list = (into[name] ??= []) as unknown[];
    const itemTag = (tag & ~7) | wireTypeOf(schema.items.type);
    if (tag === itemTag) list.push(readValue(reader, tag, schema.items, depth));
    // Numbers may come packed, many to one tag.
    else
      for (const end = endOf(reader, tag); reader.pos < end;)
        list.push(readValue(reader, itemTag, schema.items, depth));
  } else if (schema.type === 'object' && schema.others) {
    readEntry(reader, endOf(reader, tag), schema.others, (into[name] ??= {}) as JsonObject, depth);
  } else {
    into[name] = readValue(reader, tag, schema, depth);
  }
}

function readEntry(reader: Reader, end: number, values: Schema, into: JsonObject, depth: number): void {
  let key = '';
  let value: unknown = null;
  while (reader.pos < end) {
    const tag = reader.uint32();
    if (tag === ((1 << 3) | WIRE.delimited)) key = reader.string();
    else if (tag >>> 3 === 2) value = readValue(reader, tag, values, depth + 1);
    else reader.skipType(tag & 7);
  }
  setOwn(into, key, value);
}

function readValue(reader: Reader, tag: number, schema: Schema, depth: number): unknown {
  checkWireType(tag, wireTypeOf(schema.type));
  switch (schema.type) {
    case 'string':
      return reader.string();
    case 'bytes':
      return Buffer.from(reader.bytes()).toString('base64');
    case 'boolean':
      return reader.bool();
    case 'int32':
      return reader.int32();
    case 'int64': {
      const { high, low } = reader.int64();
      return high === 0 ? low >>> 0 : fromInteger((BigInt(high) << 32n) | BigInt(low >>> 0));
    }
    case 'double':
      return reader.double();
    case 'object':
      return readFields(reader, endOf(reader, tag), layoutOf(schema), {}, depth);
    default: {
      const wrapper = wrapperOf(schema);
      return wrapper.unwrap(readFields(reader, endOf(reader, tag), layoutOf(wrapper.message), {}, depth));
    }
  }
}

function endOf(reader: Reader, tag: number): number {
  checkWireType(tag, WIRE.delimited);
  return reader.uint32() + reader.pos;
}

function checkWireType(tag: number, expected: number): void {
  if ((tag & 7) !== expected) throw new Error(`field ${tag >>> 3} has wire type ${tag & 7}, not ${expected}`);
}
