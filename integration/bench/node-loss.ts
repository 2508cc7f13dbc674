// What the rows about a lost node share: twelve pods on three real nodes, four on each before every loss.
import { takesPods } from '#lab/supervisor/readiness';
import type { Node, Pod } from '#api/types';
import { until } from '../support/until.ts';
import type { Client } from './client/client.ts';
import { pinnace, type RunningPinnace } from './contenders/pinnace.ts';
import { deployment, DEPLOYMENTS, isReady, NODES, PODS } from './objects.ts';
import { timeMs, type Trial } from './row.ts';

export const NODE_NAMES = ['node-1', 'node-2', 'node-3'];
export const REPLICAS = 12;
const SETTLE_LIMIT_MS = 60_000;

/** From `lose` until every replica `counts` again on the nodes that are left. */
export async function recoverySeconds(
  client: Client,
  victim: string,
  lose: () => Promise<unknown>,
  counts: (pod: Pod) => boolean = isReady,
): Promise<number> {
  if (!(await client.list<Pod>(PODS)).some(({ spec }) => spec.nodeName === victim)) {
    throw new Error(`no pod is on ${victim}`);
  }
  const elsewhere = new Set<string>();
  const watch = await client.watch<Pod>(PODS, (pod) => {
    const { name, deletionTimestamp } = pod.metadata;
    if (counts(pod) && !deletionTimestamp && pod.spec.nodeName !== victim) elsewhere.add(name);
    else elsewhere.delete(name);
    return elsewhere.size === REPLICAS;
  });
  return (await timeMs(() => Promise.all([lose(), watch.done]))) / 1000;
}

/** Nothing moves pods back to a node that has returned, so the others' surplus is deleted. */
async function spreadEvenly(client: Client): Promise<void> {
  const isEven = async (): Promise<boolean> => {
    const nodes = await client.list<Node>(NODES);
    if (!nodes.every((node) => takesPods(node, node.status.nodeInfo?.bootID, true))) return false;
    const pods = await client.list<Pod>(PODS);
    if (pods.length !== REPLICAS || !pods.every((pod) => isReady(pod) && !pod.metadata.deletionTimestamp)) return false;
    const surplus = NODE_NAMES.flatMap((name) =>
      pods.filter(({ spec }) => spec.nodeName === name).slice(REPLICAS / NODE_NAMES.length),
    );
    await Promise.all(surplus.map(({ metadata }) => client.call('DELETE', `${PODS}/${metadata.name}`)));
    return surplus.length === 0;
  };
  await until('the pods to be spread evenly', isEven, SETTLE_LIMIT_MS);
}

/** Has `lose` take the nodes one after the other, `count` times in all, and heals the lab between. */
export async function loseNodesInTurn<T>(
  { startOf, scaled }: Trial,
  count: number,
  lose: (cluster: RunningPinnace, victim: string) => Promise<T>,
): Promise<T[]> {
  const cluster = await startOf(pinnace, NODE_NAMES.length);
  await cluster.client.call('POST', DEPLOYMENTS, deployment('web', REPLICAS));
  const results: T[] = [];
  for (let turn = 0; turn < scaled(count); turn++) {
    if (turn > 0) await cluster.chaos({ action: 'heal' });
    await spreadEvenly(cluster.client);
    results.push(await lose(cluster, NODE_NAMES[turn % NODE_NAMES.length] ?? ''));
  }
  return results;
}
