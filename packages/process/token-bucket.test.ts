import { expect, test } from 'vitest';
import { TokenBucket } from './token-bucket.ts';

test('a bucket gives its burst at once, then its rate, and saves up no more than its burst', () => {
  let nowMs = 0;
  const bucket = new TokenBucket({ monotonicMs: () => nowMs }, 10, 2);
  const takenAt = (atMs: number) => {
    nowMs = atMs;
    return Array.from({ length: 5 }, () => bucket.tryTake()).filter(Boolean).length;
  };
  expect([0, 50, 100, 60_000].map(takenAt)).toEqual([2, 0, 1, 2]);
});

test('reservations past the burst are spaced out at the rate', () => {
  const bucket = new TokenBucket({ monotonicMs: () => 0 }, 10, 2);
  expect(Array.from({ length: 4 }, () => bucket.reserve())).toEqual([0, 0, 100, 200]);
});
