import { parseQuantity } from '#api/quantity';
import { define, orFail, type Overload } from '../overload.ts';
import { sign } from '../values.ts';

const NANOS_PER_UNIT = 1_000_000_000n;

const isInteger = (nanos: bigint): boolean => BigInt.asIntN(64, nanos / NANOS_PER_UNIT) * NANOS_PER_UNIT === nanos;

/** The three methods by which Kubernetes' own types are compared. */
export function comparisons<T>(type: string, compare: (a: T, b: T) => number): Overload[] {
  return [
    define(`${type}#compareTo(${type}): int`, compare),
    define(`${type}#isLessThan(${type}): bool`, (a: T, b: T) => compare(a, b) < 0),
    define(`${type}#isGreaterThan(${type}): bool`, (a: T, b: T) => compare(a, b) > 0),
  ];
}

export const quantityFunctions = [
  define(
    'quantity(string): Quantity',
    (text: string) => orFail(parseQuantity(text), `"${text}" is not a quantity`).nanos,
  ),
  define('isQuantity(string): bool', (text: string) => parseQuantity(text) !== undefined),
  define('sign(Quantity): int', (nanos: bigint) => sign(nanos, 0n)),
  define('Quantity#sign(): int', (nanos: bigint) => sign(nanos, 0n)),
  define('Quantity#isInteger(): bool', isInteger),
  define('Quantity#asInteger(): int', (nanos: bigint) =>
    orFail(isInteger(nanos) ? nanos / NANOS_PER_UNIT : undefined, 'cannot convert value to integer'),
  ),
  define('Quantity#asApproximateFloat(): double', (nanos: bigint) => Number(nanos) / 1e9),
  define('Quantity#add(Quantity): Quantity', (a: bigint, b: bigint) => a + b),
  define('Quantity#add(int): Quantity', (a: bigint, units: bigint) => a + units * NANOS_PER_UNIT),
  define('Quantity#sub(Quantity): Quantity', (a: bigint, b: bigint) => a - b),
  define('Quantity#sub(int): Quantity', (a: bigint, units: bigint) => a - units * NANOS_PER_UNIT),
  ...comparisons<bigint>('Quantity', sign),
];
