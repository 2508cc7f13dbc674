import { define, orFail } from '../overload.ts';
import { sign } from '../values.ts';
import { comparisons } from './quantity.ts';

interface Semver {
  readonly numbers: bigint[];
  readonly preRelease: string[];
}

const NUMBER = '(0|[1-9]\\d{0,18})';
const SEMVER = new RegExp(`^${NUMBER}\\.${NUMBER}\\.${NUMBER}(?:-([\\dA-Za-z.-]+))?(?:\\+[\\dA-Za-z.-]+)?$`);
const MAX_LENGTH = 256;

/** `lenient` takes `v1.2` for `1.2.0`. */
function parse(text: string, lenient: boolean): Semver | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  const padded = (_: string, ...parts: (string | undefined)[]): string =>
    parts
      .slice(0, 3)
      .map((part) => BigInt(part ?? 0))
      .join('.');
  const match = SEMVER.exec(lenient ? text.replace(/^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?/, padded) : text);
  const preRelease = match?.[4]?.split('.') ?? [];
  if (!match || preRelease.some((part) => /^(0\d+)?$/.test(part))) return undefined;
  return { numbers: match.slice(1, 4).map(BigInt), preRelease };
}

function compareIdentifiers(a: string, b: string | undefined): number {
  if (b === undefined) return 1;
  const [aIsNumber, bIsNumber] = [/^\d+$/.test(a), /^\d+$/.test(b)];
  return aIsNumber && bIsNumber ? sign(BigInt(a), BigInt(b)) : sign(bIsNumber, aIsNumber) || sign(a, b);
}

function compare(a: Semver, b: Semver): number {
  const orders = [
    ...a.numbers.map((number, i) => sign(number, b.numbers[i] ?? 0n)),
    // A release comes after its pre-releases.
    sign(a.preRelease.length === 0, b.preRelease.length === 0),
    ...a.preRelease.map((part, i) => compareIdentifiers(part, b.preRelease[i])),
    sign(a.preRelease.length, b.preRelease.length),
  ];
  return orders.find((order) => order !== 0) ?? 0;
}

const read = (text: string, lenient: boolean): Semver =>
  orFail(parse(text, lenient), `"${text}" is not a semantic version`);

export const semverFunctions = [
  define('semver(string): Semver', (text: string) => read(text, false)),
  define('semver(string, bool): Semver', read),
  define('isSemver(string): bool', (text: string) => parse(text, false) !== undefined),
  define('isSemver(string, bool): bool', (text: string, lenient: boolean) => parse(text, lenient) !== undefined),
  ...['major', 'minor', 'patch'].map((name, i) => define(`Semver#${name}(): int`, ({ numbers }: Semver) => numbers[i])),
  ...comparisons('Semver', compare),
];
