import { Cron } from 'croner';

/** The first time after `afterMs` at which a CronJob is due, if there is one. */
export type Schedule = (afterMs: number, timeZone?: string) => number | undefined;

const UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000 };
const NICKNAME = /^@(?:yearly|annually|monthly|weekly|daily|midnight|hourly)$/;
/** Croner knows more, such as `L` and `#`, which a manifest could not take to another cluster. */
const TERM = /^(?:[*?]|(?:\d+|[a-z]{3})(?:-(?:\d+|[a-z]{3}))?)(?:\/\d+)?$/i;
const LAST_VALUES = [59, 23, 31, 12, 6];

function everyInterval(text: string): Schedule | undefined {
  if (!/^(?:\d+[hms])+$/.test(text)) return undefined;
  const parts = [...text.matchAll(/(\d+)(\w)/g)].map(([, count, unit = '']) => Number(count) * (UNIT_MS[unit] ?? 0));
  const intervalMs = Math.max(
    1000,
    parts.reduce((sum, part) => sum + part),
  );
  return (afterMs) => afterMs - (afterMs % 1000) + intervalMs;
}

function toPattern(text: string): string | undefined {
  if (NICKNAME.test(text)) return text;
  const fields = text
    .trim()
    .split(/\s+/)
    .map((field) => field.split(','));
  if (fields.length !== LAST_VALUES.length || !fields.flat().every((term) => TERM.test(term))) return undefined;
  // `5/15` runs from 5 to the end of the range.
  const spell = (term: string, index: number): string =>
    term.replace('?', '*').replace(/^(\d+)\//, `$1-${LAST_VALUES[index]}/`);
  return fields.map((terms, index) => terms.map((term) => spell(term, index)).join(',')).join(' ');
}

/** Five cron fields, a word such as `@hourly`, or `@every 1h30m`. Undefined for anything else. */
export function parseSchedule(text: string): Schedule | undefined {
  if (text.startsWith('@every ')) return everyInterval(text.slice('@every '.length));
  const pattern = toPattern(text);
  if (pattern === undefined) return undefined;
  try {
    new Cron(pattern);
  } catch {
    return undefined;
  }
  return (afterMs, timezone = 'UTC') => new Cron(pattern, { timezone }).nextRun(new Date(afterMs))?.getTime();
}
