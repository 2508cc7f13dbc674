// Positions count code points, where JavaScript's own count UTF-16 units.
import { type Budget, CelError } from '../budget.ts';
import { define, orFail } from '../overload.ts';
import { patternFor } from '../regex.ts';
import { asNumber, CelMap, lengthCost, Tagged, typeNameOf, type Value } from '../values.ts';
import { writeDuration, writeTimestamp } from './time.ts';

const codePoints = (text: string): string[] => Array.from(text);

/** The offset in UTF-16 units of a position, which may be the end. */
function offsetOf(text: string, position: bigint): number {
  const points = codePoints(text);
  if (position < 0 || position > points.length) throw new CelError(`index out of range: ${position}`);
  return points.slice(0, Number(position)).join('').length;
}

const positionOf = (text: string, offset: number): number =>
  offset < 0 ? -1 : codePoints(text.slice(0, offset)).length;

/** V8 searches backwards by trying every position in full. */
function lastIndexOf(text: string, part: string, offset: number, budget: Budget): number {
  budget.spend(lengthCost(text) * lengthCost(part));
  return positionOf(text, text.lastIndexOf(part, offset));
}

function substring(text: string, start: bigint, end: bigint): string {
  if (start > end) throw new CelError(`invalid substring range. start: ${start}, end: ${end}`);
  return text.slice(offsetOf(text, start), offsetOf(text, end));
}

/** With a positive limit, the last part is the rest of the text. */
function split(text: string, separator: string, limit: bigint): string[] {
  if (limit === 0n) return [];
  const parts = separator === '' ? codePoints(text) : text.split(separator);
  const last = Number(limit) - 1;
  return limit < 0 || parts.length <= limit ? parts : [...parts.slice(0, last), parts.slice(last).join(separator)];
}

/** Pays first, as the result can be the product of the arguments' sizes. */
function join(parts: string[], separator: string, budget: Budget): string {
  budget.spend(parts.reduce((cost, part) => cost + lengthCost(part) + lengthCost(separator), 0));
  return parts.join(separator);
}

function replace(text: string, old: string, replacement: string, limit: bigint, budget: Budget): string {
  const parts = old === '' ? ['', ...codePoints(text), ''] : text.split(old);
  const count = limit < 0 ? parts.length : Number(limit) + 1;
  return [join(parts.slice(0, count), replacement, budget), ...parts.slice(count)].join(old);
}

function findAll(text: string, pattern: string, limit: bigint, budget: Budget): string[] {
  const matcher = patternFor(text, pattern, budget).matcher(text);
  const found: string[] = [];
  while ((limit < 0 || found.length < limit) && matcher.find()) {
    // Each search may run to the end of the text before it settles on a short match.
    budget.spend(1 + lengthCost(text) / 10);
    found.push(matcher.group() ?? '');
  }
  return found;
}

function show(value: Value, budget: Budget, isNested = false): string {
  budget.spend(1 + lengthCost(value));
  const nested = (item: Value): string => show(item, budget, true);
  if (Array.isArray(value)) return `[${value.map(nested).join(', ')}]`;
  if (value instanceof CelMap)
    return `{${value
      .keys()
      .map((key) => `${nested(key)}:${nested(value.get(key) ?? null)}`)
      .sort()
      .join(', ')}}`;
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (!(value instanceof Tagged)) return isNested && typeof value === 'string' ? JSON.stringify(value) : String(value);
  if (value.type === 'timestamp') return writeTimestamp(value.content as bigint);
  if (value.type === 'duration') return writeDuration(value.content as bigint);
  if (value.type === 'uint' || value.type === 'type') return String(value.content);
  throw new CelError(`error during formatting: a ${value.type} has no string form`);
}

function formatClause(verb: string, precision: number, value: Value, budget: Budget): string {
  const number = asNumber(value);
  const radix = { d: 10, b: 2, o: 8, x: 16, X: 16 }[verb];
  let text: string | undefined;
  if (verb === 's') text = show(value, budget);
  else if (verb === 'f' && number !== undefined) text = Number(number).toFixed(precision);
  else if (verb === 'e' && number !== undefined) text = Number(number).toExponential(precision);
  else if (radix && typeof number === 'bigint') text = number.toString(radix);
  else if (radix === 16 && (typeof value === 'string' || value instanceof Uint8Array))
    text = Buffer.from(value).toString('hex');
  else if (radix === 2 && typeof value === 'boolean') text = value ? '1' : '0';
  const result = orFail(text, `error during formatting: %${verb} cannot be used on a ${typeNameOf(value)}`);
  budget.spend(lengthCost(result));
  return verb === 'X' ? result.toUpperCase() : result;
}

function format(template: string, args: Value[], budget: Budget): string {
  let next = 0;
  return template.replace(/%(?:\.(\d{1,2}))?(.?)/g, (_, precision: string | undefined, verb: string) => {
    if (verb === '%') return verb;
    return formatClause(verb, Number(precision ?? 6), orFail(args[next], `index ${next++} out of range`), budget);
  });
}

const matches = (text: string, pattern: string, budget: Budget): boolean =>
  patternFor(text, pattern, budget).test(text);

export const stringFunctions = [
  define('string#contains(string): bool', (text: string, part: string) => text.includes(part)),
  define('string#startsWith(string): bool', (text: string, part: string) => text.startsWith(part)),
  define('string#endsWith(string): bool', (text: string, part: string) => text.endsWith(part)),
  define(
    'string#charAt(int): string',
    (text: string, at: bigint) => codePoints(text.slice(offsetOf(text, at)))[0] ?? '',
  ),
  define('string#indexOf(string): int', (text: string, part: string) => positionOf(text, text.indexOf(part))),
  define('string#indexOf(string, int): int', (text: string, part: string, from: bigint) =>
    positionOf(text, text.indexOf(part, offsetOf(text, from))),
  ),
  define('string#lastIndexOf(string): int', (text: string, part: string, budget: Budget) =>
    lastIndexOf(text, part, text.length, budget),
  ),
  define('string#lastIndexOf(string, int): int', (text: string, part: string, from: bigint, budget: Budget) =>
    lastIndexOf(text, part, offsetOf(text, from), budget),
  ),
  define('string#lowerAscii(): string', (text: string) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase())),
  define('string#upperAscii(): string', (text: string) => text.replace(/[a-z]+/g, (letters) => letters.toUpperCase())),
  define('string#trim(): string', (text: string) => text.trim()),
  define('string#substring(int): string', (text: string, start: bigint) => text.slice(offsetOf(text, start))),
  define('string#substring(int, int): string', substring),
  define('string#split(string): list<string>', (text: string, separator: string) => split(text, separator, -1n)),
  define('string#split(string, int): list<string>', split),
  define('string#replace(string, string): string', (text: string, old: string, replacement: string, budget: Budget) =>
    replace(text, old, replacement, -1n, budget),
  ),
  define('string#replace(string, string, int): string', replace),
  define('list<string>#join(): string', (parts: string[], budget: Budget) => join(parts, '', budget)),
  define('list<string>#join(string): string', join),
  define('string#format(list<T>): string', format),
  define('strings.quote(string): string', (text: string) => JSON.stringify(text)),
  define('matches(string, string): bool', matches),
  define('string#matches(string): bool', matches),
  define(
    'string#find(string): string',
    (text: string, pattern: string, budget: Budget) => findAll(text, pattern, 1n, budget)[0] ?? '',
  ),
  define('string#findAll(string): list<string>', (text: string, pattern: string, budget: Budget) =>
    findAll(text, pattern, -1n, budget),
  ),
  define('string#findAll(string, int): list<string>', findAll),
];
