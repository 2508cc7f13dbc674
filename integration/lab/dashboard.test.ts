// What a simulated lab cannot show of the dashboard: real traffic and real logs.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ask } from '#lab/scenario/requests';
import type { View } from '../../services/dashboard/view.ts';
import { type Cluster, startCluster } from '../support/cluster.ts';
import { until } from '../support/until.ts';

const PROBE = { protocol: 'http', path: '/', timeoutMs: 20_000 } as const;

let cluster: Cluster;
let link: URL;

async function read<T>(path: string): Promise<T> {
  const response = await fetch(link.origin + path, { headers: { authorization: `Bearer ${link.hash.slice(1)}` } });
  return (await response.json()) as T;
}

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1, runtime: 'containerd' });
  await cluster.kubectl('apply', '-f', 'examples/hello.yaml');
  await cluster.kubectl('create', 'service', 'nodeport', 'deaf', '--tcp=80:9', '--node-port=30081');
  await cluster.kubectl('set', 'selector', 'service/deaf', 'app=hello');
  await cluster.kubectl(
    'run',
    'talker',
    '--image=pinnace.local/hello:1',
    '--restart=Never',
    '--command',
    '--',
    'echo',
    'ahoy',
  );
  link = new URL(await cluster.pinnace('dashboard'));
});

afterAll(() => cluster?.destroy());

test('the plot counts exactly the connections that were served and that failed', async () => {
  const host = (await cluster.status()).hosts.find(({ name }) => name === 'node-1')!.address!;
  await cluster.kubectl('rollout', 'status', 'deployment/hello');
  const totals = async (service: string) => {
    const { seconds } = (await read<View>(`/api/view?search=${service}`)).plot;
    const sum = (outcome: 'served' | 'failed') => seconds.reduce((total, second) => total + second[outcome], 0);
    return `${sum('served')} served, ${sum('failed')} failed`;
  };
  // Until the proxy has its rules the kernel refuses, and nothing counts that.
  await until('hello to answer', async () => (await ask({ host, port: 30_080 }, PROBE)) === undefined);
  await until('deaf to be relayed', async () => !(await ask({ host, port: 30_081 }, PROBE))?.includes('ECONNREFUSED'));
  for (let sent = 0; sent < 11; sent++) expect(await ask({ host, port: 30_080 }, PROBE)).toBeUndefined();

  await until('the counts', async () => (await totals('hello')) === '12 served, 0 failed');
  expect(await totals('deaf')).toBe('0 served, 1 failed');
});

test("it answers while its own host is cut off, and afterwards gives a pod's log", async () => {
  await cluster.pinnace('chaos', 'partition', 'lab');
  expect((await read<View>('/api/view')).faults).toEqual(['partition lab']);
  await cluster.pinnace('chaos', 'heal');
  await until('the log', async () => (await read('/api/log?pod=default/talker&container=talker')) === 'ahoy\n');
});
