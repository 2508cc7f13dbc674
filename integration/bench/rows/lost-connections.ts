import { setTimeout as sleep } from 'node:timers/promises';
import type { Service } from '#api/types';
import { ask, sendRequests } from '#lab/scenario/requests';
import type { Probe, RequestResult } from '#lab/scenario/scenario';
import { systemClock } from '#process/clock';
import { fetchText } from '../../support/machine.ts';
import { until } from '../../support/until.ts';
import type { RunningPinnace } from '../contenders/pinnace.ts';
import { HOST_FAULTS } from '../host-faults.ts';
import { loseNodesInTurn, NODE_NAMES, recoverySeconds, REPLICAS } from '../node-loss.ts';
import type { Row } from '../row.ts';

const SERVICES = '/api/v1/namespaces/default/services';
const NODE_PORT = 30_080;
const CLOSED_PORT = 1;
const PER_SECOND = 200;
const KNOCK_PAUSE_MS = 2;
const probe: Probe = { protocol: 'http', path: '/', timeoutMs: 2000 };

const service = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'web' },
  spec: { type: 'NodePort', selector: { app: 'web' }, ports: [{ port: 8080, nodePort: NODE_PORT }] },
};

/** A live kernel refuses at once, so the host died just before the first knock that is met with silence. */
async function timeOfDeathMs(host: string): Promise<number> {
  for (;;) {
    const atMs = systemClock.nowMs();
    if (!(await ask({ host, port: CLOSED_PORT }, probe))?.includes('ECONNREFUSED')) return atMs;
    await sleep(KNOCK_PAUSE_MS);
  }
}

/** Connections go to another node's NodePort, from before the kill until every pod is replaced. */
async function failuresAfterDeath(cluster: RunningPinnace, victim: string): Promise<number> {
  const { client } = cluster;
  if (!(await client.list<Service>(SERVICES)).some(({ metadata }) => metadata.name === 'web')) {
    await client.call('POST', SERVICES, service);
  }
  const { hosts } = await cluster.status();
  const addressOf = (node: string | undefined): string => hosts.find(({ name }) => name === node)?.address ?? '';
  const entrance = { host: addressOf(NODE_NAMES.find((name) => name !== victim)), port: NODE_PORT };
  const answering = new Set<string>();
  await until(
    'every pod to answer',
    async () => answering.add(await fetchText(`http://${entrance.host}:${NODE_PORT}`)).size === REPLICAS,
  );

  const results: RequestResult[] = [];
  const over = new AbortController();
  const onResult = (result: RequestResult): void => void results.push(result);
  const load = { probe, perSecond: PER_SECOND, address: () => entrance, onResult };
  const sending = sendRequests(load, systemClock, over.signal);
  const recovery = recoverySeconds(client, victim, () => cluster.chaos(HOST_FAULTS.kill(victim)));
  const [deathMs] = await Promise.all([timeOfDeathMs(addressOf(victim)), recovery]).finally(() => over.abort());
  await sending;
  const later = results.filter(({ atMs }) => atMs >= deathMs);
  if (later.length < PER_SECOND) throw new Error(`only ${later.length} connections were opened after the death`);
  const errors = later.flatMap(({ error }) => error ?? []);
  if (errors.length > 0) console.error(`After the death of ${victim}: ${[...new Set(errors)].join(', ')}`);
  return errors.length;
}

export const lostConnections: Row = {
  name: 'lost-connections',
  title: "Three nodes' deaths at 200 connections/s through a Service: failed, of those opened afterwards",
  unit: 'connections',
  needsRoot: true,
  peer: 'none',
  measure: async (trial) =>
    (await loseNodesInTurn(trial, NODE_NAMES.length, failuresAfterDeath)).reduce((sum, count) => sum + count),
};
