import { decodeText, parseJson } from './json.ts';

/** A quote inside a string is escaped, so in compact JSON this can only be a key. */
const KEY = ',"managedFields":';
const [QUOTE, BACKSLASH, OPENS, CLOSES] = Buffer.from('"\\[]');

function endOfList(text: string, start: number): number {
  let [at, depth] = [start, 0];
  do {
    const code = text.charCodeAt(at++);
    if (code === OPENS) depth++;
    else if (code === CLOSES) depth--;
    else if (code === QUOTE) {
      while (at < text.length && text.charCodeAt(at) !== QUOTE) at += text.charCodeAt(at) === BACKSLASH ? 2 : 1;
      at++;
    }
  } while (depth > 0 && at < text.length);
  return at;
}

/**
 * Parses JSON that the apiserver wrote, without the object's managedFields. They are often half of it, and only
 * writes read them. An update that comes without them keeps them.
 */
export function parseWithoutManagedFields(json: Uint8Array): unknown {
  const text = decodeText(json);
  const key = text.indexOf(`${KEY}[`);
  const start = key + KEY.length;
  const shortened = key < 0 ? text : `${text.slice(0, start)}0${text.slice(endOfList(text, start))}`;
  type Shown = { metadata?: { managedFields?: unknown } };
  let value = parseJson(shortened) as Shown;
  // The list that was cut belonged to something within the object, such as a template.
  if (key >= 0 && value.metadata?.managedFields !== 0) value = parseJson(text) as Shown;
  if (value.metadata?.managedFields !== undefined) value.metadata.managedFields = undefined;
  return value;
}
