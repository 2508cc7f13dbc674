import {
  dns1035LabelProblems,
  dnsLabelProblems,
  dnsSubdomainProblems,
  labelValueProblems,
  type NameRule,
  qualifiedNameProblems,
} from '#api/names';
import { define } from '../overload.ts';
import { hasFormat } from '../string-formats.ts';
import { Tagged } from '../values.ts';

/** A prefix may end in a dash, as more is going to follow. */
const asPrefix =
  (rule: NameRule): NameRule =>
  (text) =>
    rule(text.replace(/(?<=.)-$/, 'a'));
const fromSchema =
  (format: string): NameRule =>
  (text) =>
    hasFormat(text, format) ? [] : [`does not match the ${format} format`];

const RULES = new Map<string, NameRule>([
  ['dns1123Label', dnsLabelProblems],
  ['dns1123Subdomain', dnsSubdomainProblems],
  ['dns1035Label', dns1035LabelProblems],
  ['dns1123LabelPrefix', asPrefix(dnsLabelProblems)],
  ['dns1123SubdomainPrefix', asPrefix(dnsSubdomainProblems)],
  ['dns1035LabelPrefix', asPrefix(dns1035LabelProblems)],
  ['qualifiedName', qualifiedNameProblems],
  ['labelValue', labelValueProblems],
  ...['uri', 'uuid', 'byte', 'date', 'datetime'].map((format) => [format, fromSchema(format)] as const),
]);

export const formatFunctions = [
  ...[...RULES.keys()].map((name) => define(`format.${name}(): Format`, () => name)),
  define('format.named(string): optional<Format>', (name: string) =>
    RULES.has(name) ? new Tagged('Format', name) : undefined,
  ),
  define('Format#validate(string): optional<list<string>>', (name: string, text: string) => {
    const problems = RULES.get(name)?.(text) ?? [];
    return problems.length > 0 ? problems : undefined;
  }),
];
