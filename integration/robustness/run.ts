import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { conditionHolds } from '#api/conditions';
import { isPodActive } from '#api/pod-state';
import type { Node, Pod, Service } from '#api/types';
import { readKubeconfig } from '#client/kubeconfig';
import { ClusterFolder } from '#lab/cluster/folder';
import { openAdminApi } from '#lab/scenario/open-api';
import { seededRandom } from '#lab/scenario/random-steps';
import { Workloads } from '#lab/scenario/workloads';
import { AdminApi } from '#lab/supervisor/admin-api';
import { systemClock } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Cluster } from '../support/cluster.ts';
import { until } from '../support/until.ts';
import { addressesOf, Clients, listVersions, NAMESPACE, SERVICES } from './clients.ts';
import type { History } from './history.ts';

const CONTROL_HOSTS = ['control-1', 'control-2', 'control-3'];
const REQUEST_LIMIT_MS = 1500;
const RECOVERY_LIMIT_MS = 90_000;
/** Long enough for elections, and on a node for its Lease to run out. */
const CONTROL_HOLD_MS = 1500;
const NODE_HOLD_MS = 3500;
const PODS = `/api/v1/namespaces/${NAMESPACE}/pods`;

export interface RunOptions {
  readonly seed: number;
  readonly faults: number;
  readonly progress?: (line: string) => void;
}

/** The arguments of `pinnace chaos`. Node faults aim at the StatefulSet's pod, as they prove little elsewhere. */
function drawFault(random: () => number, statefulNode: string): string[] {
  const host = CONTROL_HOSTS[Math.floor(random() * CONTROL_HOSTS.length)] ?? '';
  const peers = CONTROL_HOSTS.filter((peer) => peer !== host);
  const faults = [
    ...['kill', 'pause'].flatMap((action) =>
      ['', '/etcd', '/apiserver', '/controller-manager'].map((process) => [action, host + process]),
    ),
    ['partition', host],
    ['partition', host, ...peers],
    ['partition', host, ...peers, '--one-way'],
    ['loss', host],
    ...['kill', 'pause', 'partition'].map((action) => [action, statefulNode]),
    ['kill', `${statefulNode}/kubelet`],
  ];
  return faults[Math.floor(random() * faults.length)] ?? [];
}

async function causeFaults(cluster: Cluster, api: AdminApi, history: History, options: RunOptions): Promise<void> {
  const random = seededRandom(options.seed);
  const acknowledgedWrite = (): Promise<unknown> => {
    const sinceMs = systemClock.monotonicMs();
    const recent = history.operations.length;
    const isFresh = (): boolean =>
      history.operations
        .slice(recent)
        .some(({ verb, startMs, outcome }) => verb !== 'read' && startMs > sinceMs && outcome.kind === 'done');
    return until('a write to be acknowledged', isFresh, RECOVERY_LIMIT_MS);
  };
  for (let count = 1; count <= options.faults; count++) {
    await acknowledgedWrite();
    const nodeOfPod = async (): Promise<string | undefined> =>
      (await api.read<Pod>('GET', `${PODS}/single-0`)).spec.nodeName;
    const fault = drawFault(random, await until("the StatefulSet's pod", nodeOfPod, RECOVERY_LIMIT_MS));
    options.progress?.(`${count}: ${fault.join(' ')}`);
    await cluster.pinnace('chaos', ...fault);
    await sleep(fault[1]?.startsWith('node') ? NODE_HOLD_MS : CONTROL_HOLD_MS);
    await cluster.pinnace('chaos', 'heal');
  }
  await acknowledgedWrite();
}

async function awaitWhole(api: AdminApi, workloads: Workloads): Promise<string[]> {
  let problems: string[] = [];
  const look = async (): Promise<string[]> => {
    const { items: nodes } = await api.read<{ items: Node[] }>('GET', '/api/v1/nodes');
    const { items: pods } = await api.read<{ items: Pod[] }>('GET', PODS);
    return [
      ...nodes
        .filter(({ status }) => !conditionHolds(status.conditions, 'Ready'))
        .map(({ metadata }) => `${metadata.name} is not Ready`),
      ...pods.filter((pod) => !isPodActive(pod)).map(({ metadata }) => `${metadata.name} lingers`),
      ...(await workloads.look()).shortfalls,
    ];
  };
  const isWhole = async (): Promise<boolean> =>
    (problems = await look().catch((error: unknown) => [messageOf(error)])).length === 0;
  await until('the cluster to be whole', isWhole, RECOVERY_LIMIT_MS).catch(() => {});
  return problems;
}

async function recordEnd(api: AdminApi, apis: AdminApi[], history: History): Promise<void> {
  // A write whose outcome is unknown may still land between two of these lists.
  const lists = await until('lists between which nothing was written', async () => {
    const found = [];
    for (const one of [api, ...apis, api]) found.push((await listVersions(one)).items);
    return JSON.stringify(found[0]) === JSON.stringify(found.at(-1)) && found;
  });
  history.finalLists.push(...lists);
  history.addresses.push(...(await api.read<{ items: Service[] }>('GET', SERVICES)).items.flatMap(addressesOf));
  for (const { metadata, status } of (await api.read<{ items: Pod[] }>('GET', PODS)).items) {
    if (status.podIP) history.addresses.push({ address: status.podIP, holder: metadata.name });
  }
}

/** Runs clients against a real lab with three control planes, under faults drawn from the seed. */
export async function recordHistory(cluster: Cluster, options: RunOptions): Promise<History> {
  const folder = new ClusterFolder(cluster.dir);
  const api = openAdminApi(folder);
  const { hosts } = await cluster.status();
  const { ca, cert, key } = readKubeconfig(cluster.kubeconfig);
  const urls = hosts.filter(({ name }) => CONTROL_HOSTS.includes(name)).map(({ address }) => `https://${address}:6443`);
  const direct = (limitMs?: number): AdminApi[] => urls.map((url) => new AdminApi(url, { ca, cert, key }, limitMs));

  const workloads = new Workloads(api, systemClock);
  const file = fileURLToPath(new URL('workloads.yaml', import.meta.url));
  await workloads.apply([{ file, text: readFileSync(file, 'utf8') }]);
  const unready = await awaitWhole(api, workloads);
  if (unready.length > 0) throw new Error(`before any fault, ${unready.join(', ')}`);

  const history: History = { operations: [], watches: [], finalLists: [], heartbeats: [], addresses: [], unhealed: [] };
  const over = new AbortController();
  const clients = new Clients(direct(REQUEST_LIMIT_MS), history, seededRandom(-options.seed));
  const running = clients.run(cluster.agent, over.signal);
  await causeFaults(cluster, api, history, options).finally(() => over.abort());
  await running;

  history.unhealed.push(...(await awaitWhole(api, workloads)));
  await recordEnd(api, direct(), history);
  history.heartbeats.push(...(readFileSync(join(folder.volumes, 'heartbeats'), 'utf8').match(/\S+/g) ?? []));
  return history;
}
