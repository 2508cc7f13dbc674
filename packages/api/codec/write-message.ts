import protobuf, { type Writer } from 'protobufjs/minimal.js';
import type { JsonObject } from '../json-value.ts';
import type { ObjectSchema, Schema } from '../schema/schema.ts';
import { type Layout, layoutOf, WIRE, wireTypeOf } from './layout.ts';
import { wrapperOf } from './wrappers.ts';

const STRING: Schema = { type: 'string' };

/** Writes an object that `normalize` has checked as a protobuf message. */
export function writeMessage(schema: ObjectSchema, object: object): Uint8Array {
  const writer = protobuf.Writer.create();
  writeFields(writer, layoutOf(schema), object as JsonObject);
  return writer.finish();
}

function writeFields(writer: Writer, layout: Layout, object: JsonObject): void {
  for (const [number, place] of layout) {
    if (place instanceof Map) {
      writeFields(open(writer, number), place, object);
      writer.ldelim();
    } else {
      const value = object[place.name];
      if (value !== undefined && value !== null) writeField(writer, number, place.schema, value);
    }
  }
}

function writeField(writer: Writer, number: number, schema: Schema, value: unknown): void {
  if (schema.type === 'list') {
    for (const item of value as unknown[]) writeValue(writer, number, schema.items, item);
  } else if (schema.type === 'object' && schema.others) {
    for (const [key, child] of Object.entries(value as JsonObject)) {
      writeValue(open(writer, number), 1, STRING, key);
      writeValue(writer, 2, schema.others, child);
      writer.ldelim();
    }
  } else {
    writeValue(writer, number, schema, value);
  }
}

function writeValue(writer: Writer, number: number, schema: Schema, value: unknown): Writer {
  writer.uint32((number << 3) | wireTypeOf(schema.type));
  switch (schema.type) {
    case 'string':
      return writer.string(value as string);
    case 'bytes':
      return writer.bytes(Buffer.from(value as string, 'base64'));
    case 'boolean':
      return writer.bool(value as boolean);
    case 'int32':
      return writer.int32(value as number);
    case 'int64':
      return writer.int64(typeof value === 'bigint' ? String(value) : (value as number));
    case 'double':
      return writer.double(value as number);
    case 'object':
      writeFields(writer.fork(), layoutOf(schema), value as JsonObject);
      return writer.ldelim();
    default: {
      const wrapper = wrapperOf(schema);
      writeFields(writer.fork(), layoutOf(wrapper.message), wrapper.wrap(value));
      return writer.ldelim();
    }
  }
}

function open(writer: Writer, number: number): Writer {
  return writer.uint32((number << 3) | WIRE.delimited).fork();
}
