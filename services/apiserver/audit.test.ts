import { expect, test } from 'vitest';
import { forbidden, notFound } from '#api/errors';
import type { Happening } from '#process/timeline/record';
import type { Apiserver } from './apiserver.ts';
import { createAudit } from './audit.ts';
import { attributes } from './authorization/attributes.ts';
import type { ApiRequest, Attributes } from './request.ts';

function setUp(perSecond: number) {
  const records: Happening[] = [];
  const clock = { nowMs: 0, monotonicMs: () => clock.nowMs };
  const api = {
    clock,
    timeline: { record: (record: Happening) => records.push(record) },
    catalog: { find: () => undefined },
  };
  const audit = createAudit(
    { 'audit-level': 'changes', 'audit-max-per-second': perSecond },
    api as unknown as Apiserver,
  );
  const hear = (name: string, asked: Partial<Attributes>, error?: Error) =>
    audit({ ...attributes(asked), user: { name, groups: [] }, userAgent: '' } as unknown as ApiRequest, error);
  return { records, clock, hear };
}

const pods = { group: '', resource: 'pods' };

test.each<[string, Partial<Attributes>, Error | undefined, number]>([
  ['jane', { verb: 'delete', ...pods }, notFound(pods, 'a'), 1],
  ['jane', { verb: 'get', ...pods }, undefined, 0],
  ['jane', { verb: 'get', ...pods, subresource: 'exec' }, undefined, 1],
  ['jane', { verb: 'list', resource: 'secrets' }, undefined, 1],
  ['jane', { verb: 'update', resource: 'leases' }, undefined, 0],
  ['system:kube-scheduler', { verb: 'create', ...pods }, undefined, 0],
  ['system:kube-scheduler', { verb: 'get', ...pods }, forbidden(pods, '', 'no'), 1],
])('%s asking %j and getting %s leaves %i records', (user, asked, error, count) => {
  const { records, hear } = setUp(1);
  hear(user, asked, error);
  expect(records).toHaveLength(count);
});

test('records past the rate are counted in the next one', () => {
  const { records, clock, hear } = setUp(1);
  for (let count = 0; count < 8; count++) hear('jane', { verb: 'create', ...pods });
  clock.nowMs = 1000;
  hear('jane', { verb: 'create', ...pods });
  expect(records.map(({ details }) => details?.['skippedBefore'] ?? 0)).toEqual([0, 0, 0, 0, 0, 3]);
});
