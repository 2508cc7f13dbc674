import protobuf, { type Writer } from 'protobufjs/minimal.js';
import type { JsonObject } from '../json-value.ts';
import type { ObjectSchema, Schema } from '../schema/schema.ts';
import { WIRE, wireTypeOf } from './layout.ts';
import { wrapperOf } from './wrappers.ts';

const STRING: Schema = { type: 'string' };

/** Its buffer has grown already, which a new one's would have to do five times for a pod. */
let spareWriter: Writer | undefined;

/** Writes an object that `normalize` has checked as a protobuf message. */
export function writeMessage(schema: ObjectSchema, object: object): Uint8Array {
  // It is taken out while in use, so that a failure does not leave it half written.
  const writer = spareWriter ?? protobuf.Writer.create();
  spareWriter = undefined;
  writeFields(writer, schema, object as JsonObject);
  const message = writer.finish();
  spareWriter = writer.reset();
  return message;
}

/** An object sets few of its type's fields, so this goes through what it has. Readers take fields in any order. */
function writeFields(writer: Writer, { fields }: ObjectSchema, object: JsonObject): void {
  for (const key in object) {
    const field = fields.get(key);
    const value = object[key];
    if (!field || field.number.length === 0 || value === undefined || value === null) continue;
    // A field that JSON has inline gets a message of its own around it. Readers merge those of one number.
    const depth = field.number.length - 1;
    for (let level = 0; level < depth; level++) open(writer, field.number[level] ?? 0);
    writeField(writer, field.number[depth] ?? 0, field.schema, value);
    for (let level = 0; level < depth; level++) writer.ldelim();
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
      writeFields(writer.fork(), schema, value as JsonObject);
      return writer.ldelim();
    default: {
      const wrapper = wrapperOf(schema);
      writeFields(writer.fork(), wrapper.message, wrapper.wrap(value));
      return writer.ldelim();
    }
  }
}

function open(writer: Writer, number: number): Writer {
  return writer.uint32((number << 3) | WIRE.delimited).fork();
}
