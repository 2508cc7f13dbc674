import { expect, test } from 'vitest';
import type { Clock } from '#process/clock';
import type { Happening } from '#process/timeline/record';
import { trafficCounter } from './traffic.ts';

test('a second with traffic gives one record at its end, and a quiet one gives none', () => {
  const timers: [number, () => void][] = [];
  const records: Happening[] = [];
  const clock: Clock = {
    nowMs: () => 7300,
    monotonicMs: () => 0,
    after: (delayMs, action) => (timers.push([delayMs, action]), () => {}),
  };
  const count = trafficCounter('shop/web', clock, { record: (happening) => records.push(happening) });
  count('missed', '10.0.0.1');
  count('served', '10.0.0.2');
  count('served', '10.0.0.2');
  count('failed');
  expect(timers.map(([delayMs]) => delayMs)).toEqual([700]);

  timers.pop()![1]();
  expect(timers).toEqual([]);
  count('failed');
  timers.pop()![1]();
  expect(records[0]).toMatchObject({ object: 'Service/shop/web', atMs: 7000 });
  expect(records.map(({ details }) => details)).toEqual([
    { 'missed 10.0.0.1': 1, 'served 10.0.0.2': 2, failed: 1 },
    { failed: 1 },
  ]);
});
