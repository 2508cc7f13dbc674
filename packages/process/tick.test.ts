import fc from 'fast-check';
import { expect, test } from 'vitest';
import { untilTickMs } from './tick.ts';

test('a wait ends on a half second, and is neither late nor over at once', () => {
  fc.assert(
    fc.property(fc.nat(), fc.integer({ min: 500, max: 60_000 }), (nowMs, intervalMs) => {
      const waitMs = untilTickMs(nowMs, intervalMs);
      expect((nowMs + waitMs) % 500).toBe(0);
      expect(waitMs).toBeGreaterThan(20);
      expect(waitMs).toBeLessThanOrEqual(intervalMs + 20);
    }),
  );
});

test('a wait that is shorter than a tick is not moved', () => {
  expect(untilTickMs(1234, 250)).toBe(250);
});
