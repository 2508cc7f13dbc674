import { expect, test } from 'vitest';
import { parseSchedule } from './cron.ts';

const FRIDAY_NOON = Date.parse('2027-01-01T12:00:00Z');

test.each([
  ['* * * * *', undefined, '2027-01-01T12:01:00Z'],
  ['5/20 * * * ?', undefined, '2027-01-01T12:05:00Z'],
  ['0 9 * * MON-WED', undefined, '2027-01-04T09:00:00Z'],
  ['0 0 15 * SUN', undefined, '2027-01-03T00:00:00Z'],
  ['@daily', 'Europe/Berlin', '2027-01-01T23:00:00Z'],
  ['@midnight', undefined, '2027-01-02T00:00:00Z'],
  ['@every 1h30m', undefined, '2027-01-01T13:30:00Z'],
])('%s in %s is next due at %s', (text, zone, due) => {
  expect(parseSchedule(text)?.(FRIDAY_NOON, zone)).toBe(Date.parse(due));
});

test('a date that never comes is never due', () => {
  expect(parseSchedule('0 0 30 2 *')).toBeDefined();
  expect(parseSchedule('0 0 30 2 *')?.(FRIDAY_NOON)).toBeUndefined();
});

test.each(['', '* * * *', '* * * * * *', '60 * * * *', '*/0 * * * *', '0 0 L * *', '@every', '@often'])(
  '"%s" is no schedule',
  (text) => {
    expect(parseSchedule(text)).toBeUndefined();
  },
);
