import { MAX_NESTING } from '../json-value.ts';
import { formatPath } from '../schema/normalize.ts';
import { closingQuote } from './scan.ts';

const MAX_DUPLICATES = 100;
const [QUOTE, COMMA, OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = Buffer.from('",{}[]');

/** An open object with its keys so far, or an open list. `step` is the current key or index. */
interface Level {
  keys: Set<string> | undefined;
  step: string | number;
}

/** Returns the paths of the keys that valid JSON gives twice, of which `JSON.parse` silently keeps the last. */
export function findDuplicateKeys(json: string): string[] {
  const duplicates: string[] = [];
  const levels: Level[] = [];
  let expectsKey = false;
  for (let at = 0; at < json.length && duplicates.length < MAX_DUPLICATES && levels.length <= MAX_NESTING; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) {
      const end = closingQuote(json, at);
      const level = levels.at(-1);
      if (expectsKey && level?.keys) {
        const written = json.slice(at + 1, end);
        const key = written.includes('\\') ? (JSON.parse(`"${written}"`) as string) : written;
        level.step = key;
        if (level.keys.has(key)) duplicates.push(formatPath(levels.map(({ step }) => step)));
        level.keys.add(key);
      }
      expectsKey = false;
      at = end;
    } else if (code === COMMA) {
      const level = levels.at(-1);
      if (level?.keys) expectsKey = true;
      else if (level) level.step = Number(level.step) + 1;
    } else if (code === OPEN_OBJECT || code === OPEN_LIST) {
      expectsKey = code === OPEN_OBJECT;
      levels.push({ keys: expectsKey ? new Set() : undefined, step: 0 });
    } else if (code === CLOSE_OBJECT || code === CLOSE_LIST) {
      levels.pop();
    }
  }
  return [...new Set(duplicates)];
}
