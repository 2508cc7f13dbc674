import { expect, test } from 'vitest';
import { times } from '../bench/row.ts';
import { DESCRIPTOR_RULE, judgeLevels, MEMORY_RULE } from './levelling.ts';

test.each<[string, boolean, number[]]>([
  ['a warm-up and then a level', true, times(90, (at) => 50 + 2 * Math.min(at, 30))],
  ['saw teeth', true, times(90, (at) => 100 + 4 * (at % 10))],
  ['one late burst', true, times(90, (at) => (at > 85 ? 500 : 100))],
  ['a small heap that grows by one step', true, times(90, (at) => (at > 60 ? 24 : 20))],
  ['a heap that shrinks and grows back', true, times(90, (at) => (at > 30 && at < 60 ? 60 : 85))],
  ['a steady leak', false, times(90, (at) => 30 + at / 5)],
  ['a leak under saw teeth', false, times(90, (at) => 100 + 4 * (at % 10) + at / 2)],
  ['a leak that starts late', false, times(90, (at) => 100 + Math.max(0, at - 60))],
  ['no samples', false, []],
])('memory with %s levels off: %s', (_, levelsOff, samples) => {
  expect(judgeLevels(samples, MEMORY_RULE).levelsOff).toBe(levelsOff);
});

test.each<[string, boolean, number[]]>([
  ['a busy last third', true, times(90, (at) => (at > 60 && at % 10 > 0 ? 40 : 14))],
  ['a slow leak beneath the work', false, times(90, (at) => 14 + 10 * (at % 3) + Math.floor(at / 10))],
  ['a single sample', false, [14]],
])('descriptors with %s level off: %s', (_, levelsOff, samples) => {
  expect(judgeLevels(samples, DESCRIPTOR_RULE).levelsOff).toBe(levelsOff);
});
