import { type Budget, CelError } from '../budget.ts';
import { define, orFail } from '../overload.ts';
import { asNumber, CelMap, equal, includes, lengthCost, order, type Tagged, type Value } from '../values.ts';

function orderAtCost(a: Value, b: Value, budget: Budget): number {
  budget.spend(1 + lengthCost(a));
  return order(a, b);
}

function extreme(name: string, direction: number): (list: Value[], budget: Budget) => Value {
  return (list, budget) => {
    const first = orFail(list[0], `${name} called on empty list`);
    return list.reduce((best, item) => (orderAtCost(item, best, budget) * direction > 0 ? item : best), first);
  };
}

function flatten(list: Value[], depth: bigint, budget: Budget): Value[] {
  if (depth < 0) throw new CelError('level must be non-negative');
  budget.spend(list.length);
  return depth === 0n
    ? list
    : list.flatMap((item) => (Array.isArray(item) ? flatten(item, depth - 1n, budget) : [item]));
}

function slice(list: Value[], start: bigint, end: bigint): Value[] {
  if (start < 0 || start > end || end > list.length)
    throw new CelError(`cannot slice(${start}, ${end}) a list of length ${list.length}`);
  return list.slice(Number(start), Number(end));
}

function range(count: bigint, budget: Budget): bigint[] {
  budget.spend(Math.max(0, Number(count)));
  return Array.from({ length: Number(count) }, (_, index) => BigInt(index));
}

const indexOf = (list: Value[], wanted: Value, budget: Budget): number =>
  list.findIndex((item) => equal(item, wanted, budget));
const sumTagged = (list: Tagged<bigint>[]): bigint => list.reduce((sum, item) => sum + item.content, 0n);

export const listFunctions = [
  define('list<T>#isSorted(): bool', (list: Value[], budget: Budget) =>
    list.every((item, i) => i === 0 || orderAtCost(list[i - 1] ?? null, item, budget) <= 0),
  ),
  define('list<T>#sort(): list<T>', (list: Value[], budget: Budget) =>
    list.toSorted((a, b) => orderAtCost(a, b, budget)),
  ),
  define('list<T>#min(): T', extreme('min', -1)),
  define('list<T>#max(): T', extreme('max', 1)),
  define('list<int>#sum(): int', (list: bigint[]) => list.reduce((sum, item) => sum + item, 0n)),
  define('list<double>#sum(): double', (list: number[]) => list.reduce((sum, item) => sum + item, 0)),
  define('list<uint>#sum(): uint', sumTagged),
  define('list<duration>#sum(): duration', sumTagged),
  define('list<T>#indexOf(T): int', indexOf),
  define('list<T>#lastIndexOf(T): int', (list: Value[], wanted: Value, budget: Budget) =>
    list.findLastIndex((item) => equal(item, wanted, budget)),
  ),
  define('list<T>#distinct(): list<T>', (list: Value[], budget: Budget) =>
    list.filter((item, i) => indexOf(list, item, budget) === i),
  ),
  define('list<T>#reverse(): list<T>', (list: Value[]) => list.toReversed()),
  define('list<T>#slice(int, int): list<T>', slice),
  define('list<T>#flatten(): list<dyn>', (list: Value[], budget: Budget) => flatten(list, 1n, budget)),
  define('list<T>#flatten(int): list<dyn>', flatten),
  define('lists.range(int): list<int>', range),
];

const containsAll = (list: Value[], wanted: Value[], budget: Budget): boolean =>
  wanted.every((item) => includes(list, item, budget));

export const setFunctions = [
  define('sets.contains(list<T>, list<T>): bool', containsAll),
  define(
    'sets.equivalent(list<T>, list<T>): bool',
    (a: Value[], b: Value[], budget: Budget) => containsAll(a, b, budget) && containsAll(b, a, budget),
  ),
  define('sets.intersects(list<T>, list<T>): bool', (a: Value[], b: Value[], budget: Budget) =>
    a.some((item) => includes(b, item, budget)),
  ),
];

type Maybe = Value | undefined;

function isZero(value: Value): boolean {
  if (value instanceof CelMap) return value.keys().length === 0;
  return Array.isArray(value) || value instanceof Uint8Array ? value.length === 0 : !(asNumber(value) ?? value);
}

const either = (value: Maybe, other: Maybe): Maybe => (value === undefined ? other : value);
const unwrap = (list: Tagged<Maybe>[]): Maybe[] =>
  list.map((item) => item.content).filter((item) => item !== undefined);

export const optionalFunctions = [
  define('optional.of(T): optional<T>', (value: Value) => value, true),
  define('optional.ofNonZeroValue(T): optional<T>', (value: Value) => (isZero(value) ? undefined : value), true),
  define('optional.none(): optional<T>', () => undefined),
  define('optional<T>#hasValue(): bool', (value: Maybe) => value !== undefined),
  define('optional<T>#value(): T', (value: Maybe) => orFail(value, 'optional.none() dereference'), true),
  define('optional<T>#or(optional<T>): optional<T>', either, true),
  define('optional<T>#orValue(T): T', either, true),
  define('optional.unwrap(list<optional<T>>): list<T>', unwrap),
  define('list<optional<T>>#unwrapOpt(): list<T>', unwrap),
  define('list<T>#first(): optional<T>', (list: Value[]) => list[0], true),
  define('list<T>#last(): optional<T>', (list: Value[]) => list.at(-1), true),
];
