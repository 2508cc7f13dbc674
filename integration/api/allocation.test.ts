// Rules that span objects, under races between three apiservers.
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { ApiError } from '#api/errors';
import { Pod, PodDisruptionBudget, Service } from '#api/kinds';
import type { ServiceSpec } from '#api/types';
import type { Client } from '#client/client';
import { connect } from '#client/connect';
import { systemClock } from '#process/clock';
import { type Cluster, startCluster } from '../support/cluster.ts';

const NODE_PORTS = 40;
const namespace = 'default';

let cluster: Cluster;
let clients: Client[];

beforeAll(async () => {
  cluster = await startCluster({
    args: [
      '--control-planes=3',
      '--without=scheduler,controller-manager,kube-proxy,nats',
      `--apiserver-arg=--service-node-port-range=30000-${30_000 + NODE_PORTS - 1}`,
    ],
  });
  const { apiservers } = await cluster.status();
  clients = apiservers.map((address) =>
    connect({ kubeconfig: cluster.kubeconfig, apiservers: [address] }, systemClock),
  );
});

afterAll(async () => {
  for (const client of clients) client.connection.close();
  await cluster.destroy();
});

/** Runs the attempts at once, spread over the apiservers. */
async function race<T>(count: number, attempt: (client: Client, index: number) => Promise<T>) {
  const outcomes = await Promise.allSettled(
    Array.from({ length: count }, (_, index) => attempt(clients[index % clients.length]!, index)),
  );
  return {
    won: outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : [])),
    lost: outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason as ApiError] : [])),
  };
}

const createService = (client: Client, name: string, spec: ServiceSpec) =>
  client.create(Service, { metadata: { namespace, name }, spec: { ports: [{ port: 80 }], ...spec } });

const deleteAll = (services: Service[]) =>
  Promise.all(services.map(({ metadata }) => cluster.client.delete(Service, metadata)));

test('no node port is given twice, and none is lost', async () => {
  expect(clients).toHaveLength(3);
  for (let round = 0; round < 2; round++) {
    const { won, lost } = await race(NODE_PORTS + 5, (client, index) =>
      createService(client, `many-${index}`, { type: 'NodePort' }),
    );
    expect(lost.map(({ message }) => message)).toEqual(Array(5).fill(expect.stringContaining('range is full')));
    expect(new Set(won.map(({ spec }) => spec.ports?.[0]?.nodePort)).size).toBe(NODE_PORTS);
    expect(new Set(won.map(({ spec }) => spec.clusterIP)).size).toBe(NODE_PORTS);
    await deleteAll(won);
  }
});

test('of many who ask for one address, one gets it', async () => {
  const { won, lost } = await race(12, (client, index) =>
    createService(client, `same-${index}`, { clusterIP: '10.96.0.10' }),
  );
  expect(won).toHaveLength(1);
  for (const { message } of lost) expect(message).toContain('provided IP is already allocated');
});

test('a refused create, a dry run and a change of type each leave the port free', async () => {
  const spec = { type: 'NodePort', ports: [{ port: 80, nodePort: 30_001 }] } satisfies ServiceSpec;
  await expect(createService(cluster.client, 'Bad Name', spec)).rejects.toThrow('metadata.name');
  await cluster.client.create(Service, { metadata: { namespace, name: 'dry' }, spec }, { options: { dryRun: 'All' } });
  const first = await createService(clients[0]!, 'first', spec);
  await expect(createService(clients[1]!, 'second', spec)).rejects.toThrow('provided port is already allocated');
  await clients[0]!.patch(Service, first.metadata, { spec: { type: 'ClusterIP' } });
  await deleteAll([first, await createService(clients[2]!, 'second', spec)]);
});

test('port 53 exists on both TCP and UDP, by create and by server-side apply', async () => {
  const ports = [
    { name: 'tcp', port: 53, protocol: 'TCP' },
    { name: 'udp', port: 53, protocol: 'UDP' },
  ] satisfies ServiceSpec['ports'];
  const created = await createService(cluster.client, 'created', { type: 'NodePort', ports });
  const metadata = { namespace, name: 'applied' };
  const apply = (count: number) =>
    cluster.client.patch(
      Service,
      metadata,
      { apiVersion: 'v1', kind: 'Service', metadata, spec: { type: 'NodePort', ports: ports.slice(0, count) } },
      { type: 'apply', options: { fieldManager: 'test' } },
    );
  await apply(1);
  const services = [created, await apply(2)];
  for (const { spec } of services) {
    expect(spec.ports).toEqual(
      ports.map((port) => ({ ...port, targetPort: 53, nodePort: spec.ports?.[0]?.nodePort ?? NaN })),
    );
  }
  await deleteAll(services);
});

test('evictions that race take no more than the budget allows', async () => {
  const { client } = cluster;
  const labels = { app: 'guarded' };
  await cluster.request('POST', '/api/v1/namespaces/default/serviceaccounts', { metadata: { name: 'default' } });
  const { won: pods } = await race(9, async (each, index) => {
    const spec = { nodeName: 'node-1', containers: [{ name: 'web', image: 'web' }] };
    const { metadata } = await each.create(Pod, { metadata: { namespace, name: `guarded-${index}`, labels }, spec });
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    return each.patch(Pod, metadata, { status }, { subresource: 'status' });
  });
  expect(pods).toHaveLength(9);
  const { metadata } = await client.create(PodDisruptionBudget, {
    metadata: { namespace, name: 'guard' },
    spec: { minAvailable: 7, selector: { matchLabels: labels } },
  });
  const status = {
    observedGeneration: 1,
    disruptionsAllowed: 2,
    currentHealthy: 9,
    desiredHealthy: 7,
    expectedPods: 9,
  };
  await client.patch(PodDisruptionBudget, metadata, { status }, { subresource: 'status' });

  const { lost } = await race(9, (each, index) => {
    const ref = { namespace, name: `guarded-${index}` };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: ref };
    return each.call({ verb: 'create', kind: Pod, subresource: 'eviction', ...ref, body });
  });
  expect(lost.map(({ code }) => code)).toEqual(Array(7).fill(429));
  const leaving = (await client.list(Pod)).items.filter((pod) => pod.metadata.deletionTimestamp);
  const budget = await client.get(PodDisruptionBudget, metadata);
  expect(Object.keys(budget.status.disruptedPods ?? {}).sort()).toEqual(leaving.map((pod) => pod.metadata.name));
  expect(leaving.map((pod) => pod.status.conditions?.at(-1)?.type)).toEqual(['DisruptionTarget', 'DisruptionTarget']);
});
