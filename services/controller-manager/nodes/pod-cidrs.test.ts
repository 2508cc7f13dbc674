import { expect, onTestFinished, test, vi } from 'vitest';
import { parseCidr } from '#api/ipv4';
import { Cache } from '#client/cache';
import { systemClock } from '#process/clock';
import { podCidrController } from './pod-cidrs.ts';

const node = (name: string, podCIDR?: string): any => ({ metadata: { name, uid: name }, spec: { podCIDR } });

test('a node for which no range is left is told so once, however often it is looked at', async () => {
  const nodes = new Cache();
  const warned: string[] = [];
  const ending = new AbortController();
  onTestFinished(() => ending.abort());
  const runner = podCidrController.wire({
    informers: { of: () => nodes, synced: async () => {} },
    flags: { 'cluster-cidr': parseCidr('10.0.0.0/24'), 'node-cidr-mask-size': 24 },
    events: { warning: ({ metadata }) => warned.push(metadata.name) },
    client: { scoped: () => ({}) },
    name: 'ipam',
    clock: systemClock,
    signal: ending.signal,
  } as never);
  await runner.start();
  nodes.put(node('holder', '10.0.0.0/24'));
  for (const name of ['first', 'second']) {
    nodes.put(node(name));
    await vi.waitFor(() => expect(warned).toContain(name));
  }
  expect(warned).toEqual(['first', 'second']);
});
