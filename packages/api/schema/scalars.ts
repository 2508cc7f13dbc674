// The one spelling of each scalar, which is what Go writes after it has read any of the others.
import { canonicalQuantity } from '../quantity.ts';
import type { ScalarType } from './schema.ts';

interface Scalar {
  /** Completes "expected …". */
  expected: string;
  /** What a null reads as. Undefined for the types whose zero Go writes as null. */
  zero: unknown;
  /** Undefined when the value is not of this type. */
  canonical(value: unknown): unknown;
}

const RFC_3339 = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/;
const BASE_64 = /^[A-Za-z0-9+/]*={0,2}$/;

const isInt32 = (value: unknown): boolean => typeof value === 'number' && (value | 0) === value;

/** Most times in a write are the current second. */
let latestTime: string | undefined;

export const SCALARS: Record<Exclude<ScalarType, 'JSON' | 'FieldsV1'>, Scalar> = {
  string: { expected: 'a string', zero: '', canonical: (value) => (typeof value === 'string' ? value : undefined) },
  boolean: {
    expected: 'true or false',
    zero: false,
    canonical: (value) => (typeof value === 'boolean' ? value : undefined),
  },
  int32: { expected: 'an integer of 32 bits', zero: 0, canonical: (value) => (isInt32(value) ? value : undefined) },
  int64: {
    expected: 'an integer of 64 bits',
    zero: 0,
    canonical: (value) =>
      typeof value === 'bigint' || (Number.isInteger(value) && Math.abs(Number(value)) < 2 ** 63) ? value : undefined,
  },
  double: {
    expected: 'a number',
    zero: 0,
    canonical: (value) => (typeof value === 'bigint' || Number.isFinite(value) ? Number(value) : undefined),
  },
  IntOrString: {
    expected: 'an integer or a string',
    zero: 0,
    canonical: (value) => (typeof value === 'string' || isInt32(value) ? value : undefined),
  },
  bytes: { expected: 'base64 data', zero: '', canonical: canonicalBytes },
  Quantity: {
    expected:
      "a quantity such as 250m or 1Gi (quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$')",
    zero: '0',
    canonical: (value) =>
      typeof value === 'string' || typeof value === 'number' || typeof value === 'bigint'
        ? canonicalQuantity(String(value).trim())
        : undefined,
  },
  Time: {
    expected: 'a time such as 2025-01-02T15:04:05Z',
    zero: undefined,
    canonical: (value) => (value === latestTime ? value : (latestTime = canonicalTime(value, false))),
  },
  MicroTime: {
    expected: 'a time such as 2025-01-02T15:04:05.000000Z',
    zero: undefined,
    canonical: (value) => canonicalTime(value, true),
  },
};

function canonicalBytes(value: unknown): string | undefined {
  if (typeof value !== 'string') return undefined;
  const text = value.replace(/[\r\n]/g, '');
  return text.length % 4 === 0 && BASE_64.test(text) ? Buffer.from(text, 'base64').toString('base64') : undefined;
}

function canonicalTime(value: unknown, withMicros: boolean): string | undefined {
  const match = typeof value === 'string' ? RFC_3339.exec(value) : null;
  if (!match) return undefined;
  const [, clock = '', fraction = '', zone = ''] = match;
  if (withMicros && fraction.length !== 6) return undefined;
  // Date reads 30 February as a day in March, and 24:00 as the next day.
  const asWritten = new Date(`${clock}Z`);
  if (asWritten.getUTCDate() !== Number(clock.slice(8, 10))) return undefined;
  const utc = zone === 'Z' ? clock : inUtc(clock + zone);
  return utc === undefined ? undefined : `${utc}${withMicros ? `.${fraction}` : ''}Z`;
}

function inUtc(time: string): string | undefined {
  const date = new Date(time);
  const year = date.getUTCFullYear();
  return year >= 0 && year <= 9999 ? date.toISOString().slice(0, 19) : undefined;
}
