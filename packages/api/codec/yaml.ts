// YAML as Kubernetes reads it: version 1.1, so `yes` is true and `0644` is 420, but dates and `1:30` stay strings.
// js-yaml and not `yaml`, which takes seconds over a body of the largest size and would stall every other request.
import { FAILSAFE_SCHEMA, loadAll, type LoadOptions, Type } from 'js-yaml';
import { fromInteger, MAX_NESTING, tooDeep } from '../json-value.ts';

/** What a document may grow to once its aliases are written out, in characters: a little over the largest body. */
const MAX_EXPANDED_SIZE = 4 * 1024 * 1024;
const MAX_MERGED_KEYS = 100_000;

const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const BOOLEAN = new RegExp(`${TRUE.source}|^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$`);
const INTEGER =
  /^[-+]?(0b[01][01_]{0,80}|0o[0-7][0-7_]{0,40}|0[0-7_]{0,40}|0x[\da-fA-F][\da-fA-F_]{0,40}|[1-9][\d_]{0,40})$/;
const FLOAT = /^[-+]?(\.\d+|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?$/;

function scalarType(tag: string, pattern: RegExp, construct: (text: string) => unknown): Type {
  const resolve = (text: string | null): boolean => pattern.test(text ?? '');
  return new Type(`tag:yaml.org,2002:${tag}`, { kind: 'scalar', resolve, construct });
}

function readInteger(text: string): number | bigint {
  const digits = text.replace(/^[-+]|_/g, '').replace(/^0(?=\d)/, '0o');
  return fromInteger(text.startsWith('-') ? -BigInt(digits) : BigInt(digits));
}

const options: LoadOptions & { maxDepth: number; maxTotalMergeKeys: number } = {
  schema: FAILSAFE_SCHEMA.extend({
    implicit: [
      scalarType('null', /^(~|null|Null|NULL|)$/, () => null),
      scalarType('bool', BOOLEAN, (text) => TRUE.test(text)),
      scalarType('int', INTEGER, readInteger),
      scalarType('float', FLOAT, (text) => Number(text.replaceAll('_', ''))),
      scalarType('merge', /^<<$/, (text) => text),
    ],
    explicit: [
      scalarType('binary', /^[\w+/=\s]*$/, (text) => Buffer.from(text, 'base64').toString()),
      scalarType('timestamp', /^\d/, (text) => text),
    ],
  }),
  maxDepth: MAX_NESTING,
  maxTotalMergeKeys: MAX_MERGED_KEYS,
};

/** Returns the first document that is not empty. Of a key given twice the last value counts, with a complaint. */
export function parseYaml(text: string, complaints?: string[]): unknown {
  const read = (json: boolean): unknown => loadAll(text, null, { ...options, json }).find((each) => each !== null);
  let document: unknown;
  try {
    document = read(false);
  } catch (error) {
    const { reason, mark } = error as { reason?: string; mark?: { position: number; line: number } };
    if (reason !== 'duplicated mapping key') throw error;
    const key = /[^:\s'"]+/.exec(text.slice(mark?.position))?.[0] ?? '';
    complaints?.push(`line ${(mark?.line ?? 0) + 1}: key "${key}" already set in map`);
    document = read(true);
  }
  if (document === undefined) throw new Error('it is empty');
  checkExpansion(document, { remaining: MAX_EXPANDED_SIZE }, 0);
  return document;
}

/** An alias is a shared reference, so a few lines can stand for billions of values, or for a cycle. */
function checkExpansion(value: unknown, budget: { remaining: number }, depth: number): void {
  budget.remaining -= typeof value === 'string' ? value.length + 1 : 2;
  if (budget.remaining < 0) throw new Error('the document contains excessive aliasing');
  if (typeof value !== 'object' || value === null) return;
  if (depth >= MAX_NESTING) throw tooDeep();
  for (const child of Array.isArray(value) ? value : Object.entries(value).flat())
    checkExpansion(child, budget, depth + 1);
}
