import { expect, test } from 'vitest';
import type { TimelineRecord } from '#process/timeline/record';
import { History, KEPT_RECORDS } from './history.ts';
import { backendsOf } from './views/services.ts';

const record = (what: string, atMs: number, more: Partial<TimelineRecord> = {}): TimelineRecord => ({
  what,
  atMs,
  host: 'node-1',
  process: 'kube-proxy',
  message: '',
  ...more,
});

function withTraffic(): History {
  const history = new History();
  const object = 'Service/shop/web';
  history.add(record('traffic', 98_000, { object, details: { 'served 10.0.0.1': 4, 'missed 10.0.0.2': 2 } }));
  history.add(record('traffic', 98_000, { object, host: 'node-2', details: { 'served 10.0.0.1': 2, failed: 1 } }));
  history.add(record('traffic', 99_000, { object: 'Service/shop/db', details: { 'served 10.0.0.9': 7 } }));
  return history;
}

test("a second's bar adds up the nodes, for the Services that are shown", () => {
  expect(
    withTraffic()
      .plot(100_500, (object) => object.endsWith('web'))
      .slice(-2),
  ).toEqual([
    { atMs: 98_000, served: 6, missed: 2, failed: 1 },
    { atMs: 99_000, served: 0, missed: 0, failed: 0 },
  ]);
});

test('a backend has its own rates, and one that has left stays listed while it has any', () => {
  const endpoints = [{ addresses: ['10.0.0.1'] }];
  const at = (nowMs: number) => backendsOf(endpoints, withTraffic().rates('Service/shop/web', nowMs)).items;
  expect(at(100_500)).toMatchObject([
    { address: '10.0.0.1', isReady: true, servedPerSecond: 3, missedPerSecond: 0 },
    { address: '10.0.0.2', isReady: false, servedPerSecond: 0, missedPerSecond: 1 },
  ]);
  expect(at(110_000)).toMatchObject([{ address: '10.0.0.1', servedPerSecond: 0 }]);
});

test('records are in order of time, without the routine ones, and the oldest are forgotten', () => {
  const history = withTraffic();
  for (const atMs of [3, 1, 2]) history.add(record('pod-ready', atMs));
  history.add(record('audit', 4));
  expect(history.records.map(({ atMs }) => atMs)).toEqual([1, 2, 3]);
  for (let atMs = 4; atMs <= 2 * KEPT_RECORDS; atMs++) history.add(record('pod-ready', atMs));
  expect([history.records.length, history.records[0]?.atMs]).toEqual([KEPT_RECORDS, KEPT_RECORDS + 1]);
});
