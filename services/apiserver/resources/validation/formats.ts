import { isIP } from 'node:net';
import { dnsSubdomainProblems, type NameRule, portNameProblems, qualifiedNameProblems } from '#api/names';
import type { Field } from './field.ts';

export const MAX_INT32 = 2 ** 31 - 1;
export const PROTOCOLS = ['SCTP', 'TCP', 'UDP'];

export const matching =
  (pattern: RegExp, problem: string): NameRule =>
  (text) =>
    pattern.test(text) ? [] : [problem];

/** 4 or 6, and 0 for a text that is no address. Node would accept a zone, as in `fe80::1%eth0`. */
export const ipFamily = (text: string): number => (text.includes('%') ? 0 : isIP(text));

export function cidrFamily(text: string): number {
  const [, address = '', bits] = /^(.*)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  const family = ipFamily(address);
  return Number(bits) <= (family === 4 ? 32 : 128) ? family : 0;
}

export const ipProblems: NameRule = (text) =>
  ipFamily(text) ? [] : ['must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)'];

export const cidrProblems: NameRule = (text) =>
  cidrFamily(text) ? [] : ['must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)'];

/** A Service that led to one of these would open each node's own local services to whoever may edit it. */
const SPECIAL_ADDRESSES: [RegExp, string][] = [
  [/^(?:0\.0\.0\.0|[0:]+)$/, 'may not be unspecified (0.0.0.0)'],
  [/^(?:127\.|[0:]+:0*1$)/, 'may not be in the loopback range (127.0.0.0/8, ::1/128)'],
  [/^(?:169\.254\.|fe[89ab]\w:)/i, 'may not be in the link-local range (169.254.0.0/16, fe80::/10)'],
  [/^(?:224\.0\.0\.|ff\w2:)/i, 'may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)'],
  [/^[0:]+:ffff:(?:[\d.]+|\w+:\w+)$/i, 'must not be an IPv4-mapped IPv6 address'],
];

export const endpointIpProblems: NameRule = (text) =>
  ipFamily(text) ? SPECIAL_ADDRESSES.filter(([range]) => range.test(text)).map(([, why]) => why) : ipProblems(text);

export const noBackstepProblems: NameRule = (path) => (path.split('/').includes('..') ? ["must not contain '..'"] : []);

/** A path that stays inside the folder that it is joined to. */
export const innerPathProblems: NameRule = (path) => [
  ...(path.startsWith('/') ? ['must be a relative path'] : []),
  ...noBackstepProblems(path),
];

/** `example.com/some/path`, as controllers are named. */
export function domainPathProblems(text: string): string[] {
  const [, domain, path] = /^([^/]+)\/(.+)$/s.exec(text) ?? [];
  if (domain === undefined || path === undefined) return ['must be a domain-prefixed path (such as "acme.io/foo")'];
  return [...dnsSubdomainProblems(domain), ...(/^[\w/\-.~%!$&'()*+,;=:]+$/.test(path) ? [] : ['Invalid path'])];
}

export const anyCaseQualifiedNameProblems: NameRule = (text) => qualifiedNameProblems(text.toLowerCase());

export const checkPort = (port: Field<number | undefined>): void => port.between(1, 65_535);

export function checkPortOrName(port: Field<number | string | undefined>): void {
  if (typeof port.value === 'string') port.holding(port.value).is(portNameProblems);
  else checkPort(port.holding(port.value));
}

const PERCENT = /^\d+%$/;

export function checkCountOrPercent(amount: Field<number | string | undefined>, maxPercent = Infinity): void {
  const { value } = amount;
  if (typeof value !== 'string') amount.holding(value).atLeast(0);
  else if (!PERCENT.test(value)) amount.invalid("a valid percent string must be a number followed by '%'");
  else if (parseInt(value) > maxPercent) amount.invalid(`must not be greater than ${maxPercent}%`);
}

/** The number in `3` or `25%`. Anything else counts as zero. */
export const countOrPercentOf = (amount: number | string = 0): number =>
  typeof amount === 'number' ? amount : PERCENT.test(amount) ? parseInt(amount) : 0;

/** At most one address or network of each family. */
export function checkDualStack(list: Field<unknown>, families: readonly number[]): void {
  const isFine = families.length < 2 || (families.length === 2 && families[0] !== families[1] && !families.includes(0));
  if (!isFine) list.invalid('may specify no more than one for each IP family');
}
