// Parts of the compact JSON that the apiserver writes, had without parsing the rest.
import { decodeText, parseJson } from './json.ts';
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

const HEAD = /^\{"kind":"\w+","apiVersion":"[^"]+","metadata":(?=\{)/;

/** An object's kind, apiVersion and metadata. One that a webhook converted may have them anywhere, and stays whole. */
export function upToMetadata(json: Buffer): Buffer {
  // In this encoding a position counts bytes.
  const text = json.toString('latin1');
  const [head] = HEAD.exec(text) ?? [];
  return head ? Buffer.concat([json.subarray(0, endOfNested(text, head.length)), Buffer.from('}')]) : json;
}
