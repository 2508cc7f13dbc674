// Parts of the compact JSON that the apiserver writes, had without parsing the rest.
import type { JsonObject } from '../json-value.ts';
import { decodeText, JsonText, parseJson, stringifyJson } from './json.ts';
import { endOfNested } from './scan.ts';

/** A quote inside a string is escaped, so in compact JSON this can only be a key. */
const KEY = ',"managedFields":';

/**
 * Parses an object without its managedFields. They are often half of it, and only
 * writes read them. An update that comes without them keeps them.
 */
export function parseWithoutManagedFields(json: Uint8Array): unknown {
  const text = decodeText(json);
  const key = text.indexOf(`${KEY}[`);
  const start = key + KEY.length;
  const shortened = key < 0 ? text : `${text.slice(0, start)}0${text.slice(endOfNested(text, start))}`;
  type Shown = { metadata?: { managedFields?: unknown } };
  let value = parseJson(shortened) as Shown;
  // The list that was cut belonged to something within the object, such as a template.
  if (key >= 0 && value.metadata?.managedFields !== 0) value = parseJson(text) as Shown;
  if (value.metadata?.managedFields !== undefined) value.metadata.managedFields = undefined;
  return value;
}

const FIELD_SET_KEY = ',"fieldsV1":';

/** Parses an object, but leaves the sets of fields in its managedFields as `JsonText`, which is how protobuf has them. */
export function parseAroundFieldSets(json: Uint8Array): unknown {
  const text = decodeText(json);
  const sets: string[] = [];
  let [shortened, end] = ['', 0];
  for (let key = 0; (key = text.indexOf(`${FIELD_SET_KEY}{`, end)) >= 0;) {
    const start = key + FIELD_SET_KEY.length;
    shortened += `${text.slice(end, start)}0`;
    end = endOfNested(text, start);
    sets.push(text.slice(start, end));
  }
  const value = parseJson(shortened + text.slice(end)) as { metadata?: { managedFields?: { fieldsV1?: unknown }[] } };
  const entries = value.metadata?.managedFields?.filter(({ fieldsV1 }) => fieldsV1 === 0) ?? [];
  // One that was cut belonged to something within the object.
  if (entries.length !== sets.length) return parseJson(text);
  for (const [index, entry] of entries.entries()) entry.fieldsV1 = new JsonText(sets[index] ?? '');
  return value;
}

const HEAD = /^\{"kind":"\w+","apiVersion":"[^"]+","metadata":(?=\{)/;

/** Most metadata ends within this, and the rest of a large object need not become text. */
const LIKELY_HEAD_BYTES = 8192;

/** Where the metadata starts and ends. In an object that a webhook converted it may be anywhere, and is not found. */
function findMetadata(json: Buffer, bytes: number = LIKELY_HEAD_BYTES): [start: number, end: number] | undefined {
  // In this encoding a position counts bytes.
  const text = json.toString('latin1', 0, bytes);
  const [head] = HEAD.exec(text) ?? [];
  if (!head) return undefined;
  const end = endOfNested(text, head.length);
  return end < text.length || bytes >= json.length ? [head.length, end] : findMetadata(json, json.length);
}

/** An object's kind, apiVersion and metadata, and the rest only if that cannot be cut off. */
export function upToMetadata(json: Buffer): Buffer {
  const [, end] = findMetadata(json) ?? [];
  return end ? Buffer.concat([json.subarray(0, end), Buffer.from('}')]) : json;
}

/** The JSON of an object's metadata. */
export function metadataOf(json: Buffer): Buffer {
  const place = findMetadata(json);
  return place ? json.subarray(...place) : Buffer.from(stringifyJson((parseJson(json) as JsonObject)['metadata']));
}
