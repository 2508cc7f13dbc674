import { isUtf8 } from 'node:buffer';
import { define, orFail } from '../overload.ts';
import { typeNameOf, type Value } from '../values.ts';

const BOOLEANS = new Map([
  ...['1', 't', 'true', 'TRUE', 'True'].map((text) => [text, true] as const),
  ...['0', 'f', 'false', 'FALSE', 'False'].map((text) => [text, false] as const),
]);
const SPECIAL_DOUBLES = new Map([
  ['nan', NaN],
  ['inf', Infinity],
  ['infinity', Infinity],
  ['-inf', -Infinity],
  ['-infinity', -Infinity],
]);

const same = (value: unknown): unknown => value;
const cannotConvert = (type: string): string => `type conversion error from 'string' to '${type}'`;

function readDouble(text: string): number | undefined {
  return /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : SPECIAL_DOUBLES.get(text.toLowerCase());
}

export const conversions = [
  define('dyn(T): dyn', same, true),
  define('type(T): type', (value: Value) => typeNameOf(value), true),
  ...['bool', 'bytes', 'double', 'string', 'timestamp', 'duration'].map((type) =>
    define(`${type}(${type}): ${type}`, same),
  ),
  ...['int', 'uint'].flatMap((type) => [
    define(`${type}(int): ${type}`, same),
    define(`${type}(uint): ${type}`, same),
    define(`${type}(double): ${type}`, (value: number) =>
      orFail(Number.isFinite(value) ? Math.trunc(value) : undefined, 'integer overflow'),
    ),
    define(`${type}(string): ${type}`, (text: string) =>
      BigInt(orFail(/^[-+]?\d{1,40}$/.exec(text)?.[0], cannotConvert(type))),
    ),
    define(`double(${type}): double`, (value: bigint) => Number(value)),
  ]),
  define('double(string): double', (text: string) => orFail(readDouble(text), cannotConvert('double'))),
  define('bool(string): bool', (text: string) => orFail(BOOLEANS.get(text), cannotConvert('bool'))),
  define('bytes(string): bytes', (text: string) => Buffer.from(text)),
  ...['int', 'uint', 'double', 'bool'].map((type) =>
    define(`string(${type}): string`, (value: bigint) => String(value)),
  ),
  define('string(bytes): string', (bytes: Uint8Array) =>
    orFail(
      isUtf8(bytes) ? Buffer.from(bytes).toString() : undefined,
      'invalid UTF-8 in bytes, cannot convert to string',
    ),
  ),
];
