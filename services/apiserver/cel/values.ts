import { sameJson } from '#api/equal';
import { type Budget, CelError } from './budget.ts';

/** An `int` is a bigint and a `double` is a number. */
export type Value = null | boolean | bigint | number | string | Uint8Array | Value[] | CelMap | Tagged;

/** A value of a type that JavaScript lacks: `uint`, `timestamp`, `optional`, `Quantity`. */
export class Tagged<Content = unknown> {
  readonly type: string;
  readonly content: Content;

  constructor(type: string, content: Content) {
    this.type = type;
    this.content = content;
  }
}

/** A map or an object. Each value is worked out when it is first read, so a rule pays only for what it looks at. */
export class CelMap {
  readonly #listKeys: () => Value[];
  readonly #read: (key: Value) => Value | undefined;
  readonly #known = new Map<unknown, Value | undefined>();
  #keys: Value[] | undefined;

  constructor(listKeys: () => Value[], read: (key: Value) => Value | undefined) {
    this.#listKeys = listKeys;
    this.#read = read;
  }

  static of(entries: [Value, Value][]): CelMap {
    const values = new Map(entries.map(([key, value]) => [identityOfKey(key), value]));
    if (values.size < entries.length) throw new CelError('a map repeats a key');
    return new CelMap(
      () => entries.map(([key]) => key),
      (key) => values.get(identityOfKey(key)),
    );
  }

  keys(): Value[] {
    return (this.#keys ??= this.#listKeys());
  }

  get(key: Value): Value | undefined {
    const identity = identityOfKey(key);
    if (!this.#known.has(identity)) this.#known.set(identity, this.#read(key));
    return this.#known.get(identity);
  }
}

/** 1, 1u and 1.0 are the same key. */
function identityOfKey(key: Value): unknown {
  const number = asNumber(key);
  return typeof number === 'number' && Number.isInteger(number) ? BigInt(number) : (number ?? key);
}

/** Lists whose schema says `set` or `map`. */
export const unorderedLists = new WeakSet<Value[]>();

/** `undefined` makes `optional.none()`. */
export const optional = (value: Value | undefined): Tagged<Value | undefined> => new Tagged('optional', value);
export const isOptional = (value: Value): value is Tagged<Value | undefined> =>
  value instanceof Tagged && value.type === 'optional';

export function typeNameOf(value: Value): string {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'bigint') return 'int';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value === 'number') return 'double';
  if (value === null) return 'null_type';
  if (Array.isArray(value)) return 'list';
  if (value instanceof Tagged) return value.type;
  return value instanceof CelMap ? 'map' : 'bytes';
}

export function asNumber(value: Value): number | bigint | undefined {
  if (typeof value === 'number' || typeof value === 'bigint') return value;
  return value instanceof Tagged && value.type === 'uint' ? (value.content as bigint) : undefined;
}

/** What it costs to go through a value once, not counting what is inside a list's items. */
export function lengthCost(value: unknown): number {
  if (typeof value === 'string' || value instanceof Uint8Array) return value.length / 10;
  return Array.isArray(value) ? value.length : 0;
}

export function equal(a: Value | undefined, b: Value | undefined, budget: Budget): boolean {
  budget.spend(typeof a === 'string' && typeof b === 'string' && a.length === b.length ? 1 + lengthCost(a) : 1);
  if (a === undefined || b === undefined || typeof a === 'string') return a === b;
  const [x, y] = [asNumber(a), asNumber(b)];
  if (x !== undefined && y !== undefined) return sign(x, y) === 0;
  if (Array.isArray(a) && Array.isArray(b)) {
    if (a.length !== b.length) return false;
    const inAnyOrder = unorderedLists.has(a) || unorderedLists.has(b);
    return a.every((item, i) => equal(item, b[i], budget) || (inAnyOrder && includes(b, item, budget)));
  }
  if (a instanceof CelMap && b instanceof CelMap) {
    return a.keys().length === b.keys().length && a.keys().every((key) => equal(a.get(key), b.get(key), budget));
  }
  if (a instanceof Uint8Array && b instanceof Uint8Array) {
    budget.spend(lengthCost(a));
    return Buffer.compare(a, b) === 0;
  }
  if (isOptional(a) && isOptional(b)) return equal(a.content, b.content, budget);
  return a instanceof Tagged && b instanceof Tagged ? a.type === b.type && sameJson(a.content, b.content) : a === b;
}

export function includes(list: Value[], wanted: Value, budget: Budget): boolean {
  return list.some((item) => equal(item, wanted, budget));
}

/** Negative when `a` comes first, and NaN when either is. */
export function order(a: Value, b: Value): number {
  const [x, y] = [asNumber(a), asNumber(b)];
  if (x !== undefined && y !== undefined) return sign(x, y);
  if (typeNameOf(a) === typeNameOf(b)) {
    if (typeof a === 'string' || typeof a === 'boolean') return sign(a, b as typeof a);
    if (a instanceof Uint8Array) return Buffer.compare(a, b as Uint8Array);
    if (a instanceof Tagged && typeof a.content === 'bigint') return sign(a.content, (b as Tagged<bigint>).content);
  }
  throw new CelError('no such overload');
}

export function sign<T extends string | boolean | number | bigint>(a: T, b: T): number {
  if (a < b) return -1;
  return a > b ? 1 : a >= b ? 0 : NaN;
}
