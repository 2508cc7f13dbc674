import { isObject } from '#api/json-value';
import type { Status } from '#api/types';
import type { Reply } from '../../support/cluster.ts';
import { isDeliberate } from './deliberate.ts';
import type { Pair } from './pair.ts';
import type { Step } from './step.ts';

/** What each server draws at random or reads from its clock. The samples' own times are long past. */
const CHANCE: [RegExp, string][] = [
  [/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, 'UID'],
  [/"resourceVersion":"\d+"/g, '"resourceVersion":"VERSION"'],
  [/20(?!00|20)\d\d-\d\d-\d\dT[\d:.]+Z/g, 'TIME'],
  [/X509SHA256=\w+/g, 'FINGERPRINT'],
  [/kube-api-access-\w{5}/g, 'kube-api-access'],
  [/10\.96\.(?!0\.5[34]\b)\d+\.\d+/g, 'CLUSTER-IP'],
  [/(odePort"):(?!3001\d)3[0-2]\d{3}\b/g, '$1:"PORT"'],
  [/\d:(?!3001\d)3[0-2]\d{3}\//g, ':PORT/'],
  [/"\d+s"|"\d+m(?:\d+s)?"(?=.*"object":null)/g, '"AGE"'],
];

function simplify(key: string, value: unknown): unknown {
  // Go writes a time that is not set as null, and counts it as owned. Pinnace leaves it out.
  if (value === null || /^f:\w+(?:Time|Timestamp|At)$/.test(key)) return undefined;
  if (Array.isArray(value) && value.length === 0) return undefined;
  // The items of Pinnace's lists are the stored bytes, which name their type.
  if (key === 'items' && Array.isArray(value))
    return value.map((item) => ({ ...item, kind: undefined, apiVersion: undefined }));
  // Managers are ordered by the second in which they wrote.
  if (key === 'managedFields' && Array.isArray(value)) {
    return Object.fromEntries(
      value.map((entry) => [
        `${entry.manager} ${entry.operation} ${entry.subresource ?? ''}`,
        { ...entry, time: undefined },
      ]),
    );
  }
  if (key === 'columnDefinitions' && Array.isArray(value))
    return value.map((column) => ({ ...column, description: '' }));
  return value;
}

/** What must be the same on both. The wording of messages need not be. */
function essenceOf({ status: code, body, text, headers }: Reply<unknown>): unknown {
  if (code >= 400) {
    const { reason, details } = body as Status;
    const causes =
      code === 422 ? details?.causes?.map(({ field, reason }) => `${field} ${reason?.replace('FieldValue', '')}`) : [];
    return { code, reason, causes: [...new Set(causes)].sort().join(', ') };
  }
  const steady = CHANCE.reduce((json, [pattern, mark]) => json.replace(pattern, mark), text);
  return { code, warns: headers.warning !== undefined, body: JSON.parse(steady, simplify) as unknown };
}

export function differencesBetween(ours: unknown, theirs: unknown, path = ''): string[] {
  const bothAre = (test: (value: unknown) => boolean): boolean => test(ours) && test(theirs);
  if (!bothAre(isObject) && !bothAre(Array.isArray)) {
    return ours === theirs ? [] : [`${path}: ours ${JSON.stringify(ours)}, upstream ${JSON.stringify(theirs)}`];
  }
  const [one, other] = [ours as Record<string, unknown>, theirs as Record<string, unknown>];
  return Object.keys({ ...one, ...other }).flatMap((key) => differencesBetween(one[key], other[key], `${path}.${key}`));
}

const summaryOf = ({ status, body }: Reply<unknown>): string =>
  `${status} ${(body as Status | undefined)?.message ?? ''}`;

async function differencesIn(pair: Pair, { ask }: Step): Promise<string[]> {
  // Some input makes upstream's handler panic.
  const [ours, theirs] = await Promise.all([ask(pair.pinnace), ask(pair.upstream).catch(() => undefined)]);
  if (ours.status === theirs?.status) return differencesBetween(essenceOf(ours), essenceOf(theirs));
  return [`ours ${summaryOf(ours)}, upstream ${theirs ? summaryOf(theirs) : 'hung up'}`];
}

/** Takes the steps on both servers, and lists the differences that are not deliberate. */
export async function compare(pair: Pair, steps: Step[]): Promise<string[]> {
  const lines: string[] = [];
  for (const step of steps) {
    for (const difference of await differencesIn(pair, step)) lines.push(`${step.title}: ${difference}`);
  }
  return lines.filter((line) => !isDeliberate(line));
}
