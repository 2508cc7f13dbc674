import { expect, test } from 'vitest';
import { leaseSeconds } from './lease.ts';

test("a lease grows with the cluster, from two seconds up to upstream's", () => {
  expect([0, 40, 41, 200, 1000, 5000].map((nodes) => leaseSeconds('fast', nodes))).toEqual([2, 2, 3, 10, 50, 50]);
  expect(leaseSeconds('upstream', 1)).toBe(50);
});
