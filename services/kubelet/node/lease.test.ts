import fc from 'fast-check';
import { expect, test } from 'vitest';
import { leaseSeconds, untilRenewalMs } from './lease.ts';

test("a lease grows with the cluster, from two seconds up to upstream's", () => {
  expect([0, 40, 41, 200, 1000, 5000].map((nodes) => leaseSeconds('fast', nodes))).toEqual([2, 2, 3, 10, 50, 50]);
  expect(leaseSeconds('upstream', 1)).toBe(50);
});

test('a renewal falls on a half second, and is neither late nor repeated at once', () => {
  fc.assert(
    fc.property(fc.nat(), fc.integer({ min: 2, max: 50 }), (nowMs, seconds) => {
      const waitMs = untilRenewalMs(nowMs, seconds * 250);
      expect((nowMs + waitMs) % 500).toBe(0);
      expect(waitMs).toBeGreaterThan(20);
      expect(waitMs).toBeLessThanOrEqual(seconds * 250 + 20);
    }),
  );
});
