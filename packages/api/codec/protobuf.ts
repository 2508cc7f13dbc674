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
const typeMeta = structOf({ apiVersion: { type: 'string', number: [1, 1] }, kind: { type: 'string', number: [1, 2] } });
const listMeta = structOf({ metadata: { type: 'ListMeta', number: [1] } });

const holders = new WeakMap<ObjectSchema, ObjectSchema>();

/** An object is the second field both of an envelope and of a list. */
function holderOf(schema: ObjectSchema): ObjectSchema {
  return remember(holders, schema, () => {
    const holder = structOf({});
    addField(holder, 'object', schema, { number: [2] });
    return holder;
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
  return { kind, apiVersion, ...(readMessage(holderOf(schema), message)['object'] as JsonObject | undefined) };
}

/** A field's number and length, which its bytes follow. */
function opening(number: number, length: number): Uint8Array {
  const tag = (number << 3) | WIRE.delimited;
  return protobuf.Writer.create().uint32(tag).uint32(length).finish();
}

/** `parts` as one field, without copying them. */
function asField(number: number, parts: readonly Uint8Array[]): Uint8Array[] {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  return [opening(number, length), ...parts];
}

const head = (type: object): Uint8Array[] => [MAGIC, writeMessage(typeMeta, type)];

/** An object of a built-in kind, as a field that fits into an envelope and into a list. */
export function encodeItem(schema: Schema, object: object): Uint8Array {
  if (schema.type !== 'object' || schema.custom) throw new Error('only built-in kinds have a protobuf form');
  return writeMessage(holderOf(schema), { object });
}

/** `type` has a kind and an apiVersion. */
export const envelopeAround = (type: object, item: Uint8Array): Buffer => Buffer.concat([...head(type), item]);

export const encodeProtobuf = (schema: Schema, object: object): Buffer =>
  envelopeAround(object, encodeItem(schema, object));

/** A list in pieces. `list` has its kind, apiVersion and metadata. */
export const listAround = (list: object, items: readonly Uint8Array[]): Uint8Array[] => [
  ...head(list),
  ...asField(2, [writeMessage(listMeta, list), ...items]),
];

/** One event of a watch, behind its length. */
export function watchFrameAround(type: string, envelope: Uint8Array): Buffer {
  const event = [...asField(1, [Buffer.from(type)]), ...asField(2, asField(1, [envelope]))];
  const frame = Buffer.concat([Buffer.alloc(Uint32Array.BYTES_PER_ELEMENT), ...event]);
  frame.writeUInt32BE(frame.length - Uint32Array.BYTES_PER_ELEMENT);
  return frame;
}
