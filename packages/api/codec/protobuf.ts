// Kubernetes' protobuf format: four magic bytes, then an envelope with the type's name and the object's own message.
import protobuf from 'protobufjs/minimal.js';
import type { JsonObject } from '../json-value.ts';
import { remember } from '../remember.ts';
import { addField, type ObjectSchema, type Schema, structOf } from '../schema/schema.ts';
import { WIRE } from './layout.ts';
import { readMessage } from './read-message.ts';
import { writeMessage } from './write-message.ts';

export const PROTOBUF_TYPE = 'application/vnd.kubernetes.protobuf';

const MAGIC = Buffer.from('k8s\0');
const TYPE_META = { apiVersion: { type: 'string', number: [1, 1] }, kind: { type: 'string', number: [1, 2] } };
const typeMeta = structOf(TYPE_META);

const envelopes = new WeakMap<ObjectSchema, ObjectSchema>();
const lists = new WeakMap<Schema, ObjectSchema>();

function envelopeOf(schema: ObjectSchema): ObjectSchema {
  return remember(envelopes, schema, () => {
    const envelope = structOf(TYPE_META);
    addField(envelope, 'object', schema, { number: [2] });
    return envelope;
  });
}

/** The schema of a list of objects, such as a PodList. */
export function listSchemaOf(items: Schema): ObjectSchema {
  return remember(lists, items, () => {
    const list = structOf({ metadata: { type: 'ListMeta', number: [1] } });
    addField(list, 'items', { type: 'list', items, ownership: 'atomic', keys: [] }, { number: [2] });
    return list;
  });
}

export function decodeProtobuf(schema: ObjectSchema, bytes: Uint8Array): JsonObject {
  if (!MAGIC.equals(bytes.subarray(0, MAGIC.length))) throw new Error('it does not start with "k8s\\0"');
  const message = bytes.subarray(MAGIC.length);
  // By another kind's field numbers it would read as nonsense.
  const { apiVersion, kind } = readMessage(typeMeta, message);
  if (typeof kind === 'string' && kind !== '' && schema.id?.endsWith(`.${kind}`) === false) {
    throw new Error(`it holds a ${kind}, which this endpoint does not take`);
  }
  return { kind, apiVersion, ...(readMessage(envelopeOf(schema), message)['object'] as JsonObject | undefined) };
}

/** `object` has its kind and apiVersion, and `schema` is that of a built-in kind, or `listSchemaOf` one. */
export function encodeProtobuf(schema: Schema, object: object): Buffer {
  if (schema.type !== 'object' || schema.custom) throw new Error('only built-in kinds have a protobuf form');
  const { apiVersion, kind } = object as JsonObject;
  return Buffer.concat([MAGIC, writeMessage(envelopeOf(schema), { apiVersion, kind, object })]);
}

/** One event of a watch, behind its length. */
export function encodeWatchFrame(schema: Schema, type: string, object: object): Buffer {
  const writer = protobuf.Writer.create();
  writer.uint32((1 << 3) | WIRE.delimited).string(type);
  writer.uint32((2 << 3) | WIRE.delimited).fork();
  writer.uint32((1 << 3) | WIRE.delimited).bytes(encodeProtobuf(schema, object));
  const event = writer.ldelim().finish();
  const length = Buffer.alloc(4);
  length.writeUInt32BE(event.length);
  return Buffer.concat([length, event]);
}
