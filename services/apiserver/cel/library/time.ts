// Timestamps and durations are both nanoseconds.
import { parseDurationMs } from '#process/duration';
import { type Budget, CelError } from '../budget.ts';
import { define, orFail } from '../overload.ts';

const NANOS_PER_MS = 1_000_000n;
const NANOS_PER_SECOND = 1_000_000_000n;
const DAY_MS = 86_400_000;
const FIRST_SECOND = -62_135_596_800n;
const LAST_SECOND = 253_402_300_799n;
const RFC_3339 = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/i;
/** Looking a time zone up takes as long as hundreds of steps. */
const TIME_ZONE_COST = 1000;

export function readTimestamp(text: string): bigint {
  const [, clock = '', fraction = '', zone = ''] = RFC_3339.exec(text) ?? [];
  const ms = Date.parse((clock + zone).toUpperCase());
  if (Number.isNaN(ms)) throw new CelError("type conversion error from 'string' to 'google.protobuf.Timestamp'");
  return BigInt(ms) * NANOS_PER_MS + BigInt(fraction.slice(0, 9).padEnd(9, '0'));
}

export function readDuration(text: string): bigint {
  const ms = parseDurationMs(text.replace(/^[-+]/, ''));
  const nanos =
    orFail(Number.isFinite(ms) ? ms : undefined, "type conversion error from 'string' to 'google.protobuf.Duration'") *
    1e6;
  return BigInt(Math.round(text.startsWith('-') ? -nanos : nanos));
}

const floorDivide = (nanos: bigint, unit: bigint): bigint => nanos / unit - (nanos % unit < 0n ? 1n : 0n);
const dateOf = (nanos: bigint): Date => new Date(Number(floorDivide(nanos, NANOS_PER_MS)));

export function writeTimestamp(nanos: bigint): string {
  const fraction = nanos - floorDivide(nanos, NANOS_PER_SECOND) * NANOS_PER_SECOND;
  return `${dateOf(nanos).toISOString().slice(0, 19)}${`.${String(fraction).padStart(9, '0')}`.replace(/\.?0*$/, '')}Z`;
}

export const writeDuration = (nanos: bigint): string => `${Number(nanos) / 1e9}s`;

function inRange(nanos: bigint): bigint {
  const seconds = floorDivide(nanos, NANOS_PER_SECOND);
  if (seconds < FIRST_SECOND || seconds > LAST_SECOND) throw new CelError('timestamp overflow');
  return nanos;
}

/** A date whose UTC fields read as the clocks do in `zone`, which is a name or an offset such as `-08:00`. */
function localDate(nanos: bigint, zone: string, budget: Budget): Date {
  const date = dateOf(nanos);
  budget.spend(TIME_ZONE_COST);
  const [, sign, hours = 0, minutes = 0] =
    /([-+]?)(\d\d?):(\d\d)$/.exec(/^[-+]?\d/.test(zone) ? zone : offsetIn(zone, date)) ?? [];
  return new Date(date.getTime() + (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000);
}

function offsetIn(timeZone: string, date: Date): string {
  try {
    return date.toLocaleDateString('en', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    throw new CelError(`unknown time zone ${timeZone}`);
  }
}

const DATE_PARTS: Record<string, (date: Date) => number> = {
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDayOfYear: (date) => Math.floor((date.getTime() - new Date(0).setUTCFullYear(date.getUTCFullYear())) / DAY_MS),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDate: (date) => date.getUTCDate(),
  getDayOfWeek: (date) => date.getUTCDay(),
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
};

const DURATION_UNITS = {
  getHours: 3600n * NANOS_PER_SECOND,
  getMinutes: 60n * NANOS_PER_SECOND,
  getSeconds: NANOS_PER_SECOND,
  getMilliseconds: NANOS_PER_MS,
};

export const timeFunctions = [
  define('timestamp(string): timestamp', readTimestamp),
  define('timestamp(int): timestamp', (seconds: bigint) => inRange(seconds * NANOS_PER_SECOND)),
  define('duration(string): duration', readDuration),
  define('string(timestamp): string', writeTimestamp),
  define('string(duration): string', writeDuration),
  define('int(timestamp): int', (nanos: bigint) => floorDivide(nanos, NANOS_PER_SECOND)),
  define('int(duration): int', (nanos: bigint) => nanos),
  define('_+_(timestamp, duration): timestamp', (a: bigint, b: bigint) => inRange(a + b)),
  define('_+_(duration, timestamp): timestamp', (a: bigint, b: bigint) => inRange(a + b)),
  define('_-_(timestamp, duration): timestamp', (a: bigint, b: bigint) => inRange(a - b)),
  define('_-_(timestamp, timestamp): duration', (a: bigint, b: bigint) => a - b),
  define('_+_(duration, duration): duration', (a: bigint, b: bigint) => a + b),
  define('_-_(duration, duration): duration', (a: bigint, b: bigint) => a - b),
  ...Object.entries(DATE_PARTS).flatMap(([name, read]) => [
    define(`timestamp#${name}(): int`, (nanos: bigint) => read(dateOf(nanos))),
    define(`timestamp#${name}(string): int`, (nanos: bigint, zone: string, budget: Budget) =>
      read(localDate(nanos, zone, budget)),
    ),
  ]),
  ...Object.entries(DURATION_UNITS).map(([name, unit]) =>
    define(`duration#${name}(): int`, (nanos: bigint) => nanos / unit),
  ),
];
