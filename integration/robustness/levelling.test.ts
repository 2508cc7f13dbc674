import { expect, test } from 'vitest';
import { times } from '../bench/row.ts';
import { judgeLevels } from './levelling.ts';

test.each<[string, number[], boolean]>([
  ['a warm-up and then a level', times(90, (at) => 50 + 2 * Math.min(at, 30)), true],
  ['saw teeth', times(90, (at) => 100 + 4 * (at % 10)), true],
  ['one late burst', times(90, (at) => (at > 85 ? 500 : 100)), true],
  ['a small level that rises by less than the amount', times(90, (at) => 5 + at / 30), true],
  ['a steady leak', times(90, (at) => 100 + at / 4), false],
  ['a leak under saw teeth', times(90, (at) => 100 + 4 * (at % 10) + at / 3), false],
  ['a leak that starts late', times(90, (at) => 100 + Math.max(0, at - 60)), false],
  ['no samples', [], false],
])('whether %s levels off', (_, samples, levelsOff) => {
  expect(judgeLevels(samples, { percent: 5, amount: 2 }).levelsOff).toBe(levelsOff);
});
