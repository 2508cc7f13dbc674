import { expect, test } from 'vitest';
import type { TimelineRecord } from './record.ts';
import { explain } from './explain.ts';

const OWNER = 'ReplicaSet/default/web';
const at = (seconds: number, what: string, object: string, more: Partial<TimelineRecord> = {}): TimelineRecord => ({
  atMs: seconds * 1000,
  host: 'h',
  process: 'p',
  message: '',
  what,
  object,
  ...more,
});
const records = [
  at(0, 'pod-created', 'Pod/default/old', { cause: OWNER }),
  at(10, 'fault', 'Node/n', { details: { action: 'kill' } }),
  at(11, 'fault', 'Node/other', { details: { action: 'kill' } }),
  at(12, 'node-lease-expired', 'Node/n'),
  at(13, 'pod-evicted', 'Pod/default/old', { cause: 'Node/n', details: { owner: OWNER } }),
  at(14, 'pod-created', 'Pod/default/new', { cause: OWNER }),
  at(15, 'pod-ready', 'Pod/default/new'),
  at(16, 'endpoints-changed', 'Service/default/web', { details: { added: 'new' } }),
  at(16.1, 'proxy-updated', 'Service/default/web'),
  at(30, 'pod-created', 'Pod/default/extra', { cause: OWNER }),
  at(31, 'proxy-updated', 'Service/default/web'),
];
const timesOf = (object: string) => explain(records, object).map(({ atMs }) => atMs / 1000);

test("a replacement's story runs from the fault to the proxies", () => {
  expect(timesOf('Pod/default/new')).toEqual([10, 12, 13, 14, 15, 16, 16.1]);
});

test('a pod that replaced none is not blamed on a fault', () => {
  expect(timesOf('Pod/default/extra')).toEqual([30]);
});

test("an evicted pod's story has the cause of its eviction", () => {
  expect(timesOf('Pod/default/old')).toEqual([0, 10, 12, 13]);
});
