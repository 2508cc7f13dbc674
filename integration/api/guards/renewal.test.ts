// A cluster that outlives its first certificates. Each process then has to shake hands anew.
import { readFileSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readKubeconfig } from '#client/kubeconfig';
import { type Cluster, requester, startCluster } from '../../support/cluster.ts';
import { until } from '../../support/until.ts';

let cluster: Cluster;
let processesBefore: unknown;
let link: URL;

const processes = async () => (await cluster.status()).processes;
const appRuns = () => cluster.kubectl('rollout', 'status', 'deployment/hello', '--timeout=50s');

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1, args: ['--certificate-lifetime=15s', '--timing=upstream'] });
  link = new URL(await cluster.pinnace('dashboard'));
  const allExpiredAtMs = Date.now() + 16_000;
  await cluster.kubectl('config', 'set-context', '--current', '--namespace=kube-public');
  processesBefore = await processes();
  await until('the certificates to expire', () => Date.now() > allExpiredAtMs);
});
afterAll(() => cluster?.destroy());

test("the user's kubeconfig is renewed and keeps its edits, while an old copy is refused", async () => {
  expect(await cluster.kubectl('create', 'configmap', 'a', '-o=jsonpath={.metadata.namespace}')).toBe('kube-public');
  expect((await cluster.request('GET', '/api/v1/nodes')).status).toBe(401);
});

test('every process works on with new certificates, and none was restarted', async () => {
  await cluster.kubectl('apply', '-f', 'examples/hello.yaml');
  await appRuns();
  expect(await cluster.kubectl('get', '--raw', '/api/v1/nodes/node-1/proxy/pods')).toContain('hello');
  const pod = await cluster.kubectl('get', 'pods', '-o=jsonpath={.items[0].metadata.name}');
  const headers = { authorization: `Bearer ${link.hash.slice(1)}` };
  const log = await fetch(`${link.origin}/api/log?pod=kube-public/${pod}&container=hello`, { headers });
  expect(log.status, await log.text()).toBe(200);
  expect(await cluster.pinnace('timeline')).toContain('the certificates now last until');
  expect(await processes()).toEqual(processesBefore);
});

test('etcd serves its new certificate', async () => {
  const pki = join(cluster.dir, 'hosts/control-1/pki');
  const [ca, cert, key] = ['etcd-ca.crt', 'apiserver-etcd.crt', 'apiserver-etcd.key'].map((name) =>
    readFileSync(join(pki, name)),
  );
  const { pid } = (await processes()).find(({ name }) => name === 'etcd')!;
  const [, url] = /--listen-client-urls=([^\0]+)/.exec(readFileSync(`/proc/${pid}/cmdline`, 'utf8'))!;
  expect((await requester(url!, new Agent({ ca, cert, key }))('GET', '/version')).status).toBe(200);
});

test('the apiserver and the timeline reconnect with new certificates', async () => {
  for (const verb of ['kill', 'start']) {
    for (const target of ['control-1/etcd', 'lab/nats']) await cluster.pinnace('chaos', verb, target);
  }
  await until('a write', () => cluster.kubectl('run', 'late', '--image=app:1'));
  await until('its record', async () => (await cluster.pinnace('timeline', '--what', 'pod-bound')).includes('late'));
});

test("a key that is not the certificate's is reported, and not taken up", async () => {
  const { pid } = (await processes()).find(({ name }) => name === 'apiserver')!;
  await until('the complaint', () => {
    writeFileSync(join(cluster.dir, 'hosts/control-1/pki/apiserver.key'), readKubeconfig(cluster.kubeconfig).key!);
    process.kill(pid!, 'SIGHUP');
    return cluster.logs('control-1/apiserver').includes('cannot reload');
  });
  expect(await appRuns()).toContain('successfully rolled out');
});
