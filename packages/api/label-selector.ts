import type { LabelSelector } from '#api/types';
import { badRequest } from './errors.ts';
import { lookUp } from './meta.ts';

export type Labels = Readonly<Record<string, string>>;

export interface Requirement {
  readonly key: string;
  /** In, NotIn, Exists, DoesNotExist, Gt or Lt. */
  readonly operator: string;
  readonly values?: readonly string[];
}

const INTEGER = /^[+-]?\d+$/;

export function meetsRequirement({ key, operator, values = [] }: Requirement, labels: Labels | undefined): boolean {
  const value = lookUp(labels, key);
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  switch (operator) {
    case 'In':
      return values.includes(value);
    case 'NotIn':
      return !values.includes(value);
    case 'Gt':
      return INTEGER.test(value) && Number(value) > Number(values[0]);
    case 'Lt':
      return INTEGER.test(value) && Number(value) < Number(values[0]);
    default:
      return operator === 'Exists';
  }
}

/** Whether `labels` has every pair of `wanted`, as for a Service's selector or a pod's nodeSelector. */
export function hasLabels(wanted: Labels | undefined, labels: Labels | undefined): boolean {
  for (const key in wanted) if (lookUp(labels, key) !== wanted[key]) return false;
  return true;
}

/** An absent selector selects nothing, and an empty one everything. */
export function selects(selector: LabelSelector | undefined, labels: Labels | undefined): boolean {
  if (selector === undefined || !hasLabels(selector.matchLabels, labels)) return false;
  return selector.matchExpressions?.every((requirement) => meetsRequirement(requirement, labels)) ?? true;
}

function formatRequirement({ key, operator, values = [] }: Requirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  return `${key} ${operator.toLowerCase()} (${values.toSorted().join(',')})`;
}

/** The selector as `kubectl -l` takes it, ordered by key. */
export function formatLabelSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, text: `${key}=${value}` })),
    ...matchExpressions.map((requirement) => ({ key: requirement.key, text: formatRequirement(requirement) })),
  ]
    .sort((one, other) => Number(one.key > other.key) - Number(one.key < other.key))
    .map(({ text }) => text)
    .join(',');
}

const NAME = '[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?';
const KEY = `(?:[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?/)?${NAME}`;
const VALUE = new RegExp(`^(?:${NAME})?$`);
const PRESENCE = new RegExp(`^(!?) ?(${KEY})$`);
const COMPARISON = new RegExp(`^(${KEY}) ?(==|=|!=|>|<)(.*)$`);
const MEMBERSHIP = new RegExp(`^(${KEY}) (in|notin) ?\\((.*)\\)$`);
const OPERATORS: Labels = { '=': 'In', '==': 'In', '!=': 'NotIn', '>': 'Gt', '<': 'Lt', in: 'In', notin: 'NotIn' };
/** A term runs to the next comma outside parentheses. */
const TERM = /([^,(]*(?:\([^)]*\)?[^,]*)?)(,|$)/gy;

function parseRequirement(term: string): Requirement {
  const [, negation, presentKey] = PRESENCE.exec(term) ?? [];
  if (presentKey !== undefined) return { key: presentKey, operator: negation ? 'DoesNotExist' : 'Exists' };
  const [, key, sign = '', operand = ''] = COMPARISON.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  const operator = OPERATORS[sign];
  const values = operand.split(',').map((value) => value.trim());
  const allowed = operator === 'Gt' || operator === 'Lt' ? INTEGER : VALUE;
  if (key === undefined || operator === undefined || !values.every((value) => allowed.test(value))) {
    throw badRequest(
      `unable to parse requirement: "${term}" is none of key, !key, key=value, key!=value, key in (a,b)`,
    );
  }
  return { key, operator, values };
}

export function parseLabelSelector(text: string): Requirement[] {
  const spaced = text.replace(/\s+/g, ' ').trim();
  const requirements: Requirement[] = [];
  if (spaced === '') return requirements;
  for (const [, term = '', separator] of spaced.matchAll(TERM)) {
    requirements.push(parseRequirement(term.trim()));
    if (separator === '') break;
  }
  return requirements;
}
