import { expect, test } from 'vitest';
import { formatAge } from './age.ts';

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];

test.each([
  [-2, '<invalid>'],
  [-1, '0s'],
  [119, '119s'],
  [2 * MINUTE, '2m'],
  [10 * MINUTE - 1, '9m59s'],
  [3 * HOUR - 1, '179m'],
  [3 * HOUR + MINUTE, '3h1m'],
  [2 * DAY - 1, '47h'],
  [2 * DAY + HOUR, '2d1h'],
  [729 * DAY, '729d'],
  [731 * DAY, '2y1d'],
  [3000 * DAY, '8y'],
])('%i seconds read as %s', (seconds, text) => {
  expect(formatAge(seconds * 1000)).toBe(text);
});
