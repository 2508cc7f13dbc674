/** How a quantity was written, which its canonical form keeps: `1Ki`, `1k` or `1e3`. */
export type QuantityFormat = 'binary' | 'decimal' | 'exponent';

export interface Quantity {
  /** Billionths, the finest that a quantity holds. Anything finer is rounded away from zero. */
  readonly nanos: bigint;
  readonly format: QuantityFormat;
}

const NANOS_PER_UNIT = 1_000_000_000n;
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const MAX_BINARY_NANOS = (2n ** 63n - 1n) * NANOS_PER_UNIT;
/** The bounds on digits keep a hostile `1e999999999` cheap. */
const SYNTAX = /^([+-]?)(?=\.?\d)(\d{0,100})(?:\.(\d{0,100}))?(?:([KMGTPE]i)|[eE]([+-]?\d{1,3})|([numkMGTPE]?))$/;

function divideRoundingOut(dividend: bigint, divisor: bigint): bigint {
  return (dividend + (dividend < 0n ? 1n - divisor : divisor - 1n)) / divisor;
}

export function parseQuantity(text: string): Quantity | undefined {
  const match = SYNTAX.exec(text);
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', binary, exponent, decimal = ''] = match;
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY_SUFFIXES.indexOf(binary ?? ''));
  const power = (exponent ? Number(exponent) + 9 : DECIMAL_SUFFIXES.indexOf(decimal) * 3) - fraction.length;
  const size = power >= 0 ? digits * 10n ** BigInt(power) : divideRoundingOut(digits, 10n ** BigInt(-power));
  const capped = binary && size > MAX_BINARY_NANOS ? MAX_BINARY_NANOS : size;
  return { nanos: sign === '-' ? -capped : capped, format: binary ? 'binary' : exponent ? 'exponent' : 'decimal' };
}

function reduce(amount: bigint, base: bigint, maxSteps: number): [amount: bigint, steps: number] {
  let steps = 0;
  for (; steps < maxSteps && amount % base === 0n; steps++) amount /= base;
  return [amount, steps];
}

/** The canonical form: a whole number with the largest suffix that loses nothing. */
export function formatQuantity({ nanos, format }: Quantity): string {
  if (nanos === 0n) return '0';
  const units = nanos / NANOS_PER_UNIT;
  if (format === 'binary' && nanos % NANOS_PER_UNIT === 0n && (units >= 1024n || units <= -1024n)) {
    const [amount, steps] = reduce(units, 1024n, BINARY_SUFFIXES.length - 1);
    return `${amount}${BINARY_SUFFIXES[steps]}`;
  }
  const [amount, steps] = reduce(nanos, 1000n, format === 'exponent' ? Infinity : DECIMAL_SUFFIXES.length - 1);
  if (format !== 'exponent') return `${amount}${DECIMAL_SUFFIXES[steps]}`;
  return steps === 3 ? `${amount}` : `${amount}e${steps * 3 - 9}`;
}

const MAX_REMEMBERED_QUANTITIES = 2000;
const remembered = new Map<string, { canonical: string; nanos: bigint; millis: number; units: number }>();

/** A cluster uses a few spellings over and over, and BigInt arithmetic is slow. */
function recall(text: string): ReturnType<typeof remembered.get> {
  if (!remembered.has(text)) {
    const quantity = parseQuantity(text);
    if (!quantity) return undefined;
    if (remembered.size >= MAX_REMEMBERED_QUANTITIES) remembered.clear();
    const { nanos } = quantity;
    const [millis, units] = [divideRoundingOut(nanos, 1_000_000n), divideRoundingOut(nanos, NANOS_PER_UNIT)];
    remembered.set(text, { canonical: formatQuantity(quantity), nanos, millis: Number(millis), units: Number(units) });
  }
  return remembered.get(text);
}

/** Undefined when the text is not a quantity. */
export const canonicalQuantity = (text: string): string | undefined => recall(text)?.canonical;

// These read quantities that the API has accepted. An absent one is zero.

/** Exact, for comparing and adding. */
export const toNanos = (text: string = '0'): bigint => recall(text)?.nanos ?? 0n;
/** Thousandths, rounded up: the unit for CPU. */
export const toMillis = (text: string = '0'): number => recall(text)?.millis ?? 0;
/** Whole units, rounded up: bytes, pods, devices. */
export const toUnits = (text: string = '0'): number => recall(text)?.units ?? 0;

/** The sum has the format of the first term that is not zero. */
export function addQuantities(one: string = '0', other: string = '0'): string {
  const format = parseQuantity(toNanos(one) === 0n ? other : one)?.format ?? 'decimal';
  return formatQuantity({ nanos: toNanos(one) + toNanos(other), format });
}
