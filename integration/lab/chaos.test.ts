// Faults and scenarios, on three control planes and three real nodes.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { HELLO_IMAGE } from '#lab/images/builtin';
import { ensurePrograms } from '#lab/programs/ensure';
import type { Report } from '#lab/scenario/scenario';
import type { Status } from '#lab/supervisor/protocol';
import { check, checkers } from '../robustness/checkers.ts';
import type { History } from '../robustness/history.ts';
import { recordHistory } from '../robustness/run.ts';
import { attempt, type Cluster, PINNACE, startCluster, succeed } from '../support/cluster.ts';
import { fetchText } from '../support/machine.ts';
import { until } from '../support/until.ts';
import { watchOverRest } from '../support/watch.ts';

const SCENARIOS = 'examples/scenarios';

let cluster: Cluster;
let hosts: Status['hosts'];
let busybox: string;

beforeAll(async () => {
  busybox = (await ensurePrograms(['busybox'], console.error)).path('busybox');
  const args = ['--config', join(SCENARIOS, 'cluster.yaml')];
  cluster = await startCluster({ runtime: 'containerd', nodes: 'as configured', args });
  ({ hosts } = await cluster.status());
});
afterEach(() => cluster.pinnace('chaos', 'heal').then(() => {}));
afterAll(() => cluster?.destroy());

const addressOf = (host: string) => hosts.find(({ name }) => name === host)!.address;
const onHost = (host: string, script: string) => cluster.pinnace('node', 'exec', host, '--', 'sh', '-c', script);

/** Counts at the receiver, so each direction is measured by itself. */
async function arrivals(from: string, to: string, count = 1): Promise<number> {
  const received = async () =>
    Number(
      await onHost(
        to,
        `awk '/^Icmp: [0-9]/ { print $column } /^Icmp: In/ { for (i = 1; i <= NF; i++) if ($i == "InEchos") column = i }' /proc/net/snmp`,
      ),
    );
  const before = await received();
  await onHost(from, `${busybox} ping -q -c ${count} -i 0.002 -W 1 ${addressOf(to)} || :`);
  return (await received()) - before;
}

test("no cable's ends can have the same index, which would keep it dead for up to a second", async () => {
  const link = (await onHost('node-1', 'ip -json link show eth0')).trim();
  const own = await succeed('ip', ['-json', 'link', 'show', 'type', 'veth']);
  const farEnds = [...JSON.parse(link), ...JSON.parse(own)].map(({ link_index }) => link_index);
  expect(farEnds).toHaveLength(2);
  for (const index of farEnds) expect(index).toBeGreaterThan(2 ** 30);
});

test('a partition drops packets between the hosts that it names, one way if asked', async () => {
  await cluster.pinnace('chaos', 'partition', 'node-1', 'node-2');
  await cluster.pinnace('chaos', 'partition', 'node-3', 'lab', '--one-way');
  expect((await cluster.status()).faults).toEqual(['partition node-1 node-2', 'partition node-3 lab --one-way']);
  const pairs = [
    ['node-1', 'node-2'],
    ['node-2', 'node-1'],
    ['node-3', 'lab'],
    ['lab', 'node-3'],
    ['node-1', 'control-1'],
  ];
  expect(await Promise.all(pairs.map(([from, to]) => arrivals(from, to)))).toEqual([0, 0, 0, 1, 1]);
  await cluster.pinnace('chaos', 'heal', 'node-2');
  expect(await arrivals('node-1', 'node-2')).toBe(1);
});

test('loss drops some packets and not all', async () => {
  await cluster.pinnace('chaos', 'loss', 'lab', '50');
  const arrived = await arrivals('node-1', 'lab', 100);
  expect(arrived).toBeGreaterThan(0);
  expect(arrived).toBeLessThan(100);
});

test('a killed process refuses connections, but a paused or killed host is silent', async () => {
  const outcome = () => fetchText(`http://${addressOf('lab')}:4222`, 300).catch((error) => error.code);
  await cluster.pinnace('chaos', 'kill', 'lab/nats');
  await until('a refusal', async () => (await outcome()) === 'ECONNREFUSED');
  await cluster.pinnace('chaos', 'pause', 'lab');
  expect(await outcome()).toBe('ABORT_ERR');
  await cluster.pinnace('chaos', 'kill', 'lab');
  expect(await outcome()).toBe('ABORT_ERR');
  expect((await cluster.status()).faults).toEqual(['kill lab']);
});

test('writes go on through one kubeconfig when a control plane is cut off, and it serves nothing stale', async () => {
  const path = '/api/v1/namespaces/default/configmaps';
  await cluster.request('POST', path, { metadata: { name: 'ledger' }, data: { entry: 'before' } });
  await cluster.pinnace('chaos', 'partition', 'control-1');
  await until('a write', () =>
    cluster.kubectl('patch', 'cm', 'ledger', '-p', '{"data":{"entry":"after"}}', '--request-timeout=1s'),
  );

  const direct = `${cluster.kubectlPath} --kubeconfig ${cluster.kubeconfig} --server https://control-1:6443`;
  const read = `${direct} get --raw ${path}/ledger --request-timeout=1s 2>/dev/null || echo refused`;
  expect(await onHost('control-1', read)).toBe('refused\n');
  await cluster.pinnace('chaos', 'heal');
  await until('control-1 to catch up', async () => (await onHost('control-1', read)).includes('"after"'));
});

test('a watch goes on when the etcd member that serves it is cut off', async () => {
  const path = '/api/v1/namespaces/default/configmaps';
  const version = (await cluster.request<any>('GET', path)).body.metadata.resourceVersion;
  const direct = { ...cluster, url: `https://${addressOf('control-1')}:6443` };
  const watch = await watchOverRest(direct, `${path}?watch=1&labelSelector=turn&resourceVersion=${version}`);
  // The apiserver does not say which member it uses, so each falls silent in turn.
  for (const turn of [1, 2, 3]) {
    await cluster.pinnace('chaos', 'pause', `control-${turn}/etcd`);
    const draft = { metadata: { name: `turn-${turn}`, labels: { turn: '' } } };
    await until('a write', async () => [201, 409].includes((await cluster.request('POST', path, draft)).status));
    expect((await watch.take(turn)).at(-1)!.object.metadata.name).toBe(`turn-${turn}`);
    await cluster.pinnace('chaos', 'heal');
  }
  watch.close();
}, 120_000);

describe('when the host of the leading controller-manager is lost', () => {
  const NAMESPACE = 'succession';
  const kubectl = (...args: string[]) => cluster.kubectl('--namespace', NAMESPACE, '--request-timeout=5s', ...args);
  const leader = async () => {
    const holder = await kubectl(
      'get',
      '-nkube-system',
      'lease/kube-controller-manager',
      '-ojsonpath={..holderIdentity}',
    );
    return holder.split('_')[0];
  };
  const pods = () =>
    kubectl('get', 'pods', '-ojsonpath={range .items[*]}{.metadata.uid}{.metadata.deletionTimestamp} {end}');
  const scaleTo = async (count: number) => {
    await until('a write', () => kubectl('scale', 'deployment/app', `--replicas=${count}`));
    await until(
      `${count} pods`,
      async () => (await kubectl('get', 'deploy/app', '-ojsonpath={..readyReplicas}')) === `${count}`,
    );
  };
  /** Waits until a node's Lease could have run out twice under whoever leads now. */
  const outlastLeases = async () => {
    const renewals = new Set<string>();
    const renewal = () => kubectl('get', '-nkube-node-lease', 'lease/node-1', '-ojsonpath={..renewTime}');
    await until('8 renewals', async () => renewals.add(await renewal()).size > 8);
  };
  beforeAll(async () => {
    await kubectl('create', 'namespace', NAMESPACE);
    await kubectl('create', 'deployment', 'app', `--image=${HELLO_IMAGE}`);
  });
  afterAll(() => kubectl('delete', 'namespace', NAMESPACE, '--wait=false').then(() => {}));

  test.each(['kill', 'partition'])('by %s, no pod of a healthy node is evicted', async (fault) => {
    await scaleTo(3);
    const [before, lost] = await Promise.all([pods(), until('a leader', leader)]);
    await cluster.pinnace('chaos', fault, lost);
    await until('another leader', async () => ![lost, ''].includes(await leader()));
    await outlastLeases();
    expect(await until('the pods', pods)).toBe(before);
  });

  test('by a freeze, the deposed leader wakes to work that is undone in its cache, and writes nothing', async () => {
    await scaleTo(3);
    const deposed = await until('a leader', leader);
    await cluster.pinnace('chaos', 'pause', `${deposed}/controller-manager`);
    await scaleTo(5);
    const path = `/api/v1/namespaces/${NAMESPACE}/pods`;
    const { resourceVersion } = (await cluster.request<any>('GET', path)).body.metadata;
    const watch = await watchOverRest(cluster, `${path}?watch=1&resourceVersion=${resourceVersion}`);
    await cluster.pinnace('chaos', 'resume', `${deposed}/controller-manager`);
    await outlastLeases();
    await kubectl('run', 'marker', `--image=${HELLO_IMAGE}`);
    expect((await watch.take(1))[0].object.metadata.name).toBe('marker');
    expect(await leader()).not.toBe(deposed);
    watch.close();
  });
});

async function runScenario(
  name: string,
  ...flags: string[]
): Promise<{ code: number | null; stderr: string; report: Report }> {
  await cluster.kubectl('wait', '--for=condition=Ready', 'nodes', '--all', '--timeout=50s');
  const { code, stderr } = await attempt(PINNACE, [
    '--dir',
    cluster.dir,
    'chaos',
    'run',
    join(SCENARIOS, name),
    ...flags,
  ]);
  const folder = join(cluster.dir, 'reports', name.replace('.yaml', ''));
  expect(readdirSync(folder), stderr).toEqual(['junit.xml', 'report.html', 'report.json']);
  expect((await cluster.status()).faults).toEqual([]);
  return { code, stderr, report: JSON.parse(readFileSync(join(folder, 'report.json'), 'utf8')) };
}

const soundScenarios = readdirSync(SCENARIOS).filter((name) => /(?<!cluster|fragile-app)\.yaml$/.test(name));

test.each(soundScenarios)(
  'the app comes through %s',
  async (name) => {
    const { stderr, report } = await runScenario(name, '--patience', '10');
    // How many requests are late depends on how busy the machine is. The benchmark judges that.
    const checks = report.checks.filter((check) => !check.name.includes('% of the requests'));
    expect(checks.length).toBeGreaterThan(0);
    expect(checks.filter(({ passed }) => !passed)).toEqual([]);
    const { requests } = report.traffic[0];
    expect(requests.filter(({ error }) => !error).length, stderr).toBeGreaterThan(requests.length / 2);
  },
  180_000,
);

test('a badly configured app fails its scenario', async () => {
  const { code, report } = await runScenario('fragile-app.yaml');
  expect(code).toBe(1);
  expect(report.checks.map(({ passed }) => passed)).toEqual([false, false, false]);
  expect(report.readyPods.map(({ count }) => count)).toEqual([1, 0]);
});

describe('clients of three control planes under random faults', () => {
  let history: History;
  beforeAll(async () => void (history = await recordHistory(cluster, { seed: 19, faults: 4 })), 300_000);

  test('see every guarantee hold', () => {
    expect(check(history)).toEqual({});
  });

  const done = ({ operations }: any, verb: string) =>
    operations.filter((one: any) => one.verb === verb && one.outcome.kind === 'done');
  const longestWatch = ({ watches }: History) =>
    watches.toSorted((a, b) => b.events.length - a.events.length)[0].events;
  const plantedBugs: [string, keyof typeof checkers, (history: any) => unknown][] = [
    [
      'a lost create',
      'noWriteIsLost',
      (h) => (h.finalLists[1] = h.finalLists[1].filter(({ name }: any) => name !== done(h, 'create')[0].name)),
    ],
    [
      'a stale read',
      'operationsAreLinearizable',
      (h) => h.operations.push({ ...done(h, 'read')[0], startMs: 1e15, endMs: 1e15 }),
    ],
    [
      'a refused write that took effect',
      'operationsAreLinearizable',
      (h) => (done(h, 'write')[0].outcome = { kind: 'refused' }),
    ],
    [
      'a swap that overwrites',
      'operationsAreLinearizable',
      (h) => {
        const writes = done(h, 'write').filter(({ name }: any) => name === 'a');
        Object.assign(writes.at(-1), { verb: 'swap', expected: writes[0].outcome.seen.version });
      },
    ],
    [
      'a missed event',
      'watchesAreFaithful',
      (h) =>
        longestWatch(h).splice(
          longestWatch(h).findIndex(({ name }) => name.length > 1),
          1,
        ),
    ],
    ['a repeated event', 'watchesAreFaithful', (h) => longestWatch(h).push(longestWatch(h).at(-1)!)],
    ['events out of order', 'watchesAreFaithful', (h) => longestWatch(h).reverse()],
    ['a second copy of the pod', 'statefulPodRunsOnce', (h) => h.heartbeats.push('twin', h.heartbeats.at(-1))],
    ['a shared address', 'noAddressIsGivenTwice', (h) => h.addresses.push({ ...h.addresses[0], holder: 'twin' })],
    ['an apiserver that stays behind', 'clusterConverges', (h) => h.finalLists[2].pop()],
  ];

  test('have a planted bug for each checker', () => {
    expect(new Set(plantedBugs.map(([, checker]) => checker))).toEqual(new Set(Object.keys(checkers)));
  });

  test.each(plantedBugs)('would notice %s', (_, checker, plant) => {
    const altered = structuredClone(history);
    plant(altered);
    expect(checkers[checker](altered)).not.toEqual([]);
  });
});
