// JSON that keeps every digit of a 64-bit integer. Those past 2^53 are bigints; all other numbers are numbers.
import { randomUUID } from 'node:crypto';
import { fromInteger } from '../json-value.ts';

/**
 * A quick test that most texts fail. One that passes it only inside a string takes the slow way, to the same result.
 * V8 skips ahead over digits that are spelled out, which makes it four times as quick.
 */
const MAY_HAVE_LONG_INTEGER = /\d\d\d\d\d\d\d\d\d{8}(?<=(?:^|[:,[\s-])\d{16})/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const LONG_INTEGER = /^-?[1-9]\d{15,18}$/;

/** Drops a byte order mark. */
const utf8 = new TextDecoder();

export function decodeText(bytes: Uint8Array): string {
  return utf8.decode(bytes);
}

/** A value that is still in its JSON form. */
export class JsonText {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export function parseJson(input: Uint8Array | string): unknown {
  const text = typeof input === 'string' ? input : decodeText(input);
  const value: unknown = JSON.parse(text);
  if (!MAY_HAVE_LONG_INTEGER.test(text)) return value;
  // Node 20's reviver cannot see a number's digits, so they go through as strings, marked in a way no user can guess.
  const mark = randomUUID();
  const marked = text.replace(STRING_OR_NUMBER, (token) => (LONG_INTEGER.test(token) ? `"${mark}${token}"` : token));
  return marked.length === text.length ? value : reviveIntegers(JSON.parse(marked), mark);
}

/** A loop and not a reviver, because the nesting has not been checked yet. */
function reviveIntegers(value: unknown, mark: string): unknown {
  const root = { value };
  const pending: object[] = [root];
  for (let holder = pending.pop(); holder; holder = pending.pop()) {
    for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
      const child: unknown = Reflect.get(holder, key);
      if (typeof child === 'object' && child !== null) pending.push(child);
      else if (typeof child === 'string' && child.startsWith(mark)) {
        Reflect.set(holder, key, fromInteger(BigInt(child.slice(mark.length))));
      }
    }
  }
  return root.value;
}

export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    // It holds a bigint. Any other cause throws again below.
    const mark = randomUUID();
    const text = JSON.stringify(value, (_, child: unknown) => (typeof child === 'bigint' ? `${mark}${child}` : child));
    return text.replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1');
  }
}
