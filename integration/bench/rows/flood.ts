import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { conditionHolds } from '#api/conditions';
import type { Node } from '#api/types';
import { asUser, type Client, request } from '../client/client.ts';
import { createPods, NODES, PODS } from '../objects.ts';
import { expectCount, type Row } from '../row.ts';

const RBAC = 'rbac.authorization.k8s.io';
const PAUSE_MS = 10;

async function letReadPods(client: Client, ...users: string[]): Promise<void> {
  const metadata = { name: 'pod-reader' };
  await client.call('POST', `/apis/${RBAC}/v1/clusterroles`, {
    metadata,
    rules: [{ verbs: ['get', 'list'], apiGroups: [''], resources: ['pods'] }],
  });
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', ...metadata };
  await client.call('POST', `/apis/${RBAC}/v1/clusterrolebindings`, {
    metadata,
    roleRef,
    subjects: users.map((name) => ({ kind: 'User', name })),
  });
}

export const flood: Row = {
  name: 'flood',
  title: "A get's p99 while another user runs 500 lists of 5,000 pods",
  unit: 'ms',
  async measure({ side, start, scaled }) {
    // Only Pinnace's nodes have leases so short that a flood could cost them one.
    const { client } = await start(side === 'pinnace' ? 3 : 0);
    await letReadPods(client, 'flooder', 'bystander');
    await createPods(client, scaled(5000));
    const lost = new Set<string>();
    await client.watch<Node>(NODES, ({ metadata, status }) => {
      if (!conditionHolds(status.conditions, 'Ready')) lost.add(metadata.name);
      return false;
    });

    const flooder = fork(new URL('../client/flooder.ts', import.meta.url), [
      client.kubeconfigFile,
      'flooder',
      PODS,
      String(scaled(500)),
    ]);
    const tookMs: number[] = [];
    try {
      await Promise.race([once(flooder, 'message'), once(flooder, 'exit')]);
      const get = asUser('bystander', request('GET', `${PODS}/pod-0`));
      for (const endMs = performance.now() + scaled(20_000); performance.now() < endMs; await sleep(PAUSE_MS)) {
        tookMs.push(await client.load([get], 200, 1));
      }
      if (flooder.exitCode !== null) throw new Error('the flood ended early');
    } finally {
      flooder.kill();
    }
    expectCount('nodes that lost their lease', lost.size, 0);
    return tookMs.sort((one, other) => one - other)[Math.floor(tookMs.length * 0.99)] ?? Number.NaN;
  },
};
