import { type Budget, CelError } from '../budget.ts';
import { define } from '../overload.ts';
import { type CelMap, equal, includes, order, type Value } from '../values.ts';

const NUMBERS = ['int', 'uint', 'double'];
const ORDERED_TYPES = [...NUMBERS, 'bool', 'string', 'bytes', 'timestamp', 'duration'];

const COMPARISONS: Record<string, (order: number) => boolean> = {
  '<': (result) => result < 0,
  '<=': (result) => result <= 0,
  '>': (result) => result > 0,
  '>=': (result) => result >= 0,
};

/** Numbers of different types can be compared, though not added. */
const COMPARABLE_PAIRS = ORDERED_TYPES.flatMap((type) =>
  (NUMBERS.includes(type) ? NUMBERS : [type]).map((other) => `${type}, ${other}`),
);

function divisor(value: bigint, operation: string): bigint {
  if (value === 0n) throw new CelError(`${operation} by zero`);
  return value;
}

export const operators = [
  define('!_(bool): bool', (value: boolean) => !value),
  define('-_(int): int', (value: bigint) => -value),
  define('-_(double): double', (value: number) => -value),
  define('_==_(T, T): bool', equal, true),
  define('_!=_(T, T): bool', (a: Value, b: Value, budget: Budget) => !equal(a, b, budget), true),
  ...Object.entries(COMPARISONS).flatMap(([operator, holds]) =>
    COMPARABLE_PAIRS.map((pair) => define(`_${operator}_(${pair}): bool`, (a: Value, b: Value) => holds(order(a, b)))),
  ),
  ...['int', 'uint'].flatMap((type) => [
    define(`_+_(${type}, ${type}): ${type}`, (a: bigint, b: bigint) => a + b),
    define(`_-_(${type}, ${type}): ${type}`, (a: bigint, b: bigint) => a - b),
    define(`_*_(${type}, ${type}): ${type}`, (a: bigint, b: bigint) => a * b),
    define(`_/_(${type}, ${type}): ${type}`, (a: bigint, b: bigint) => a / divisor(b, 'division')),
    define(`_%_(${type}, ${type}): ${type}`, (a: bigint, b: bigint) => a % divisor(b, 'modulus')),
  ]),
  define('_+_(double, double): double', (a: number, b: number) => a + b),
  define('_-_(double, double): double', (a: number, b: number) => a - b),
  define('_*_(double, double): double', (a: number, b: number) => a * b),
  define('_/_(double, double): double', (a: number, b: number) => a / b),
  define('_+_(string, string): string', (a: string, b: string) => a + b),
  define('_+_(bytes, bytes): bytes', (a: Uint8Array, b: Uint8Array) => Buffer.concat([a, b])),
  define('_+_(list<T>, list<T>): list<T>', (a: Value[], b: Value[]) => a.concat(b)),
  define('@in(T, list<T>): bool', (item: Value, list: Value[], budget: Budget) => includes(list, item, budget), true),
  define('@in(K, map<K, V>): bool', (key: Value, map: CelMap) => map.get(key) !== undefined),
  ...['size(%): int', '%#size(): int'].flatMap((form) => [
    define(form.replace('%', 'string'), (text: string) => Array.from(text).length),
    define(form.replace('%', 'bytes'), (bytes: Uint8Array) => bytes.length, true),
    define(form.replace('%', 'list<T>'), (list: Value[]) => list.length, true),
    define(form.replace('%', 'map<K, V>'), (map: CelMap) => map.keys().length),
  ]),
];
