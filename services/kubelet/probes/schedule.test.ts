import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Probe } from '#api/types';
import { addResult, firstProbeAtMs, firstTally, nextProbeDelayMs } from './schedule.ts';

/** When a startup probe reaches its verdict on a container that comes up at `upAtMs`. */
function verdictOn(probe: Probe, upAtMs: number) {
  let [tally, nowMs] = [firstTally('startup', undefined, 0), 0];
  while ((tally = addResult(tally, probe, nowMs >= upAtMs, nowMs)).passing === undefined) {
    nowMs += nextProbeDelayMs(tally, probe, nowMs);
  }
  return { passing: tally.passing, atMs: nowMs };
}

const probes = fc.record({
  periodSeconds: fc.integer({ min: 1, max: 30 }),
  failureThreshold: fc.integer({ min: 1, max: 10 }),
});

test('hurried probes never shorten the time that a container is given to start', () => {
  fc.assert(
    fc.property(probes, (probe) => {
      const { passing, atMs } = verdictOn(probe, Infinity);
      expect(passing).toBe(false);
      expect(atMs).toBeGreaterThanOrEqual(probe.periodSeconds * probe.failureThreshold * 1000);
    }),
  );
});

test('a container that comes up is noticed within a fifth of the time that it took', () => {
  fc.assert(
    fc.property(fc.nat(25_000), (upAtMs) => {
      const { passing, atMs } = verdictOn({}, upAtMs);
      expect(passing).toBe(true);
      expect(atMs - upAtMs).toBeLessThanOrEqual(Math.max(20, upAtMs / 5));
    }),
  );
});

test('a verdict changes only after a threshold of results in a row', () => {
  const probe = { failureThreshold: 3, successThreshold: 2 };
  let tally = firstTally('readiness', true, 0);
  const verdicts = [0, 0, 1, 0, 0, 0, 1, 1].map((result) => (tally = addResult(tally, probe, result === 1, 0)).passing);
  expect(verdicts).toEqual([true, true, true, true, true, false, false, true]);
});

test('a liveness probe without a delay waits one period, and the others do not', () => {
  expect([firstProbeAtMs('liveness', {}, 5), firstProbeAtMs('readiness', {}, 5)]).toEqual([10_005, 5]);
});
