import { isIP, SocketAddress } from 'node:net';
import { unescape } from 'node:querystring';
import { formatIpv4, parseIpv4 } from '#api/ipv4';
import type { Budget } from '../budget.ts';
import { define, orFail } from '../overload.ts';
import { CelMap, lengthCost } from '../values.ts';

interface Address {
  readonly bits: 32 | 128;
  readonly number: bigint;
}

interface Range extends Address {
  readonly prefixLength: number;
}

/** Kubernetes refuses zones, and IPv4 written as IPv6. */
function parseAddress(text: string): Address | undefined {
  if (isIP(text) === 4) return { bits: 32, number: BigInt(parseIpv4(text) ?? 0) };
  if (isIP(text) !== 6 || text.includes('%')) return undefined;
  const hex = new URL(`http://[${text}]`).hostname.slice(1, -1);
  const [head = [], tail = []] = hex.split('::').map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  const number = BigInt(`0x${groups.map((group) => group.padStart(4, '0')).join('')}`);
  return number >> 32n === 0xffffn ? undefined : { bits: 128, number };
}

export function parseRange(text: string): Range | undefined {
  const [, host = '', length] = /^([^/]*)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  const address = parseAddress(host);
  return address && Number(length) <= address.bits ? { ...address, prefixLength: Number(length) } : undefined;
}

function writeAddress({ bits, number }: Address): string {
  if (bits === 32) return formatIpv4(Number(number));
  const address = number
    .toString(16)
    .padStart(32, '0')
    .replace(/(.{4})(?=.)/g, '$1:');
  return new SocketAddress({ address, family: 'ipv6' }).address;
}

const readAddress = (text: string): Address =>
  orFail(parseAddress(text), `IP Address "${text}" parse error during conversion from string`);
const readRange = (text: string): Range =>
  orFail(parseRange(text), `network address parse error during conversion from string: "${text}"`);

function masked(range: Range): Range {
  const hostBits = BigInt(range.bits - range.prefixLength);
  return { ...range, number: (range.number >> hostBits) << hostBits };
}

function contains(range: Range, { bits, number }: Address): boolean {
  return range.bits === bits && masked({ ...range, number }).number === masked(range).number;
}

const containsRange = (outer: Range, inner: Range): boolean =>
  outer.prefixLength <= inner.prefixLength && contains(outer, inner);

function within(...texts: string[]): (address: Address) => boolean {
  const ranges = texts.map(readRange);
  return (address) => ranges.some((range) => contains(range, address));
}

const isUnspecified = within('0.0.0.0/32', '::/128');
const isLoopback = within('127.0.0.0/8', '::1/128');
const isLinkLocalUnicast = within('169.254.0.0/16', 'fe80::/10');
const isForMany = within('224.0.0.0/4', '255.255.255.255/32', 'ff00::/8');

export const addressFunctions = [
  define('ip(string): IP', readAddress),
  define('isIP(string): bool', (text: string) => parseAddress(text) !== undefined),
  define('ip.isCanonical(string): bool', (text: string) => writeAddress(readAddress(text)) === text),
  define('string(IP): string', writeAddress),
  define('IP#family(): int', ({ bits }: Address) => (bits === 32 ? 4 : 6)),
  define('IP#isUnspecified(): bool', isUnspecified),
  define('IP#isLoopback(): bool', isLoopback),
  define('IP#isLinkLocalUnicast(): bool', isLinkLocalUnicast),
  define('IP#isLinkLocalMulticast(): bool', within('224.0.0.0/24', 'ff02::/16')),
  define(
    'IP#isGlobalUnicast(): bool',
    (address: Address) => ![isUnspecified, isLoopback, isLinkLocalUnicast, isForMany].some((is) => is(address)),
  ),
  define('cidr(string): CIDR', readRange),
  define('isCIDR(string): bool', (text: string) => parseRange(text) !== undefined),
  define('string(CIDR): string', (range: Range) => `${writeAddress(range)}/${range.prefixLength}`),
  define('CIDR#containsIP(IP): bool', contains),
  define('CIDR#containsIP(string): bool', (range: Range, text: string) => contains(range, readAddress(text))),
  define('CIDR#containsCIDR(CIDR): bool', containsRange),
  define('CIDR#containsCIDR(string): bool', (range: Range, text: string) => containsRange(range, readRange(text))),
  define('CIDR#ip(): IP', ({ bits, number }: Range) => ({ bits, number })),
  define('CIDR#masked(): CIDR', masked),
  define('CIDR#prefixLength(): int', (range: Range) => range.prefixLength),
];

interface Url {
  readonly scheme: string;
  readonly host: string;
  readonly path: string;
  readonly query: string;
}

/** An absolute URL or an absolute path. Not `new URL`, which drops a default port and adds a slash. */
export function parseUrl(text: string): Url | undefined {
  const parts = /^(?:([a-z][a-z\d+.-]*):(?:\/\/(?:[^/?#@]*@)?([^/?#]*))?|(?=\/))([^?#]*)(?:\?([^#]*))?/i.exec(text);
  if (!parts) return undefined;
  const [, scheme = '', host = '', path = '', query = ''] = parts;
  const isWellFormed =
    /^(\[[^\]]*\]|[^\s:[\]]*)(:\d*)?$/.test(host) && !/%(?![\da-f]{2})/i.test(path) && !/\p{Cc}/u.test(text);
  return isWellFormed ? { scheme: scheme.toLowerCase(), host, path, query } : undefined;
}

function queryOf({ query }: Url, budget: Budget): CelMap {
  budget.spend(lengthCost(query) * 10);
  const values = new Map<string, string[]>();
  for (const [key, value] of new URLSearchParams(query)) (values.get(key) ?? values.set(key, []).get(key))?.push(value);
  return CelMap.of([...values]);
}

export const urlFunctions = [
  define('url(string): URL', (text: string) =>
    orFail(parseUrl(text), `URL parse error during conversion from string: "${text}"`),
  ),
  define('isURL(string): bool', (text: string) => parseUrl(text) !== undefined),
  define('URL#getScheme(): string', (url: Url) => url.scheme),
  define('URL#getHost(): string', (url: Url) => url.host),
  define('URL#getHostname(): string', (url: Url) => url.host.replace(/:\d*$/, '').replace(/^\[|\]$/g, '')),
  define('URL#getPort(): string', (url: Url) => /:(\d*)$/.exec(url.host)?.[1] ?? ''),
  define('URL#getEscapedPath(): string', (url: Url) => encodeURI(Buffer.from(unescape(url.path)).toString())),
  define('URL#getQuery(): map<string, list<string>>', queryOf),
];
