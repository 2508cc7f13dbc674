// The values of `format` that Kubernetes checks in a JSON Schema. It ignores all others.
import { isIPv4, isIPv6 } from 'node:net';
import { dnsLabelProblems, dnsSubdomainProblems } from '#api/names';
import { parseDurationMs } from '#process/duration';
import { parseRange, parseUrl } from './library/network.ts';

type Check = (text: string) => boolean;

const matching =
  (pattern: RegExp): Check =>
  (text) =>
    pattern.test(text);
const uuid = (version: string, variant: string): Check =>
  matching(new RegExp(`^[\\da-f]{8}-?[\\da-f]{4}-?${version}[\\da-f]{3}-?${variant}[\\da-f]{3}-?[\\da-f]{12}$`, 'i'));

function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).getUTCDate() === Number(text.slice(8));
}

function isDateTime(text: string): boolean {
  return (
    isDate(text.slice(0, 10)) && /^T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i.test(text.slice(10))
  );
}

function isHostname(text: string): boolean {
  return text.length <= 255 && text.split('.').every((label) => /^(?!-)[\p{L}\p{S}\d-]{1,63}(?<!-)$/u.test(label));
}

/** Besides Go's own form, `3 days` and the like. */
function isDuration(text: string): boolean {
  return (
    parseDurationMs(text.replace(/^[-+]/, '')) !== undefined ||
    /^(\d+ ?(ns|us|µs|ms|[smhdw]|(nano|micro|milli|sec|min|hour|hr|day|week|wk)[a-z]*) ?){1,8}$/i.test(text)
  );
}

const FORMATS = new Map<string, Check>(
  Object.entries({
    byte: (text) => text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text),
    date: isDate,
    datetime: isDateTime,
    duration: isDuration,
    uri: (text) => parseUrl(text) !== undefined,
    email: matching(/^([^<>@]*<[^\s<>@]+@[^\s<>@]+>|[^\s<>@]+@[^\s<>@]+)$/),
    hostname: isHostname,
    ipv4: isIPv4,
    ipv6: isIPv6,
    cidr: (text) => parseRange(text) !== undefined,
    mac: matching(/^[\da-f]{2}([:-][\da-f]{2}){5}(([:-][\da-f]{2}){2})?$|^[\da-f]{4}(\.[\da-f]{4}){2,3}$/i),
    uuid: uuid('[\\da-f]', '[\\da-f]'),
    uuid3: uuid('3', '[\\da-f]'),
    uuid4: uuid('4', '[89ab]'),
    uuid5: uuid('5', '[89ab]'),
    bsonobjectid: matching(/^[\da-f]{24}$/i),
    hexcolor: matching(/^#?([\da-f]{3}){1,2}$/i),
    k8sshortname: (text) => dnsLabelProblems(text).length === 0,
    k8slongname: (text) => dnsSubdomainProblems(text).length === 0,
  } satisfies Record<string, Check>),
);

export function hasFormat(text: string, format: string): boolean {
  return FORMATS.get(format.replaceAll('-', ''))?.(text) ?? true;
}
