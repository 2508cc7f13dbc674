// The tools that people already have, unmodified.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  AppsV1Api,
  CoreV1Api,
  KubeConfig,
  makeInformer,
  PatchStrategy,
  setHeaderOptions,
} from '@kubernetes/client-node';
import protobuf from 'protobufjs/minimal.js';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { decodeProtobuf, PROTOBUF_TYPE } from '#api/codec/protobuf';
import { ConfigMap, Deployment, Service } from '#api/kinds';
import { addField, schemaOf, structOf } from '#api/schema/schema';
import { ensurePrograms } from '#lab/programs/ensure';
import { type Cluster, startCluster, succeed } from '../../support/cluster.ts';
import { testPrograms } from '../../support/programs.ts';
import { until } from '../../support/until.ts';

const CHART = fileURLToPath(new URL('chart', import.meta.url));
const namespace = 'default';

let cluster: Cluster;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1, args: ['--without=nats'] });
});
afterAll(() => cluster?.destroy());

function deployment(name: string, ...containers: object[]) {
  const template = { metadata: { labels: { app: name } }, spec: { containers } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { selector: { matchLabels: { app: name } }, template },
  };
}

function saved(name: string, content: string | object): string {
  const path = join(cluster.dir, name);
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

test.concurrent(
  'helm installs, upgrades, rolls back and uninstalls a chart with a custom resource',
  { timeout: 120_000 },
  async () => {
    const program = (await ensurePrograms([testPrograms.helm], console.error)).path('helm');
    const env = { ...cluster.env, HOME: cluster.dir };
    const helm = (...args: string[]) => succeed(program, [...args, '--namespace=shop', '--wait'], { env });
    const installed = async () => ({
      image: (await cluster.client.find(Deployment, { namespace: 'shop', name: 'shop' }))?.spec.template.spec
        .containers[0]?.image,
      banner: (await cluster.request('GET', '/apis/shop.example/v1/namespaces/shop/banners/shop')).status,
    });

    await helm('install', 'shop', CHART, '--create-namespace');
    expect(await installed()).toEqual({ image: 'shop:1', banner: 200 });
    await helm('upgrade', 'shop', CHART, '--set=image=shop:2,withBanner=false');
    expect(await installed()).toEqual({ image: 'shop:2', banner: 404 });
    await helm('rollback', 'shop', '1');
    expect(await installed()).toEqual({ image: 'shop:1', banner: 200 });
    await helm('uninstall', 'shop');
    expect(await installed()).toEqual({ image: undefined, banner: 404 });
  },
);

test.concurrent('the JavaScript client creates, patches, follows and deletes', async () => {
  const config = new KubeConfig();
  config.loadFromFile(cluster.kubeconfig);
  const [core, apps] = [config.makeApiClient(CoreV1Api), config.makeApiClient(AppsV1Api)];
  const labelSelector = 'app=script';
  const pods = makeInformer(
    config,
    `/api/v1/namespaces/${namespace}/pods`,
    () => core.listNamespacedPod({ namespace, labelSelector }),
    labelSelector,
  );
  await pods.start();
  const running = () => pods.list().filter(({ status }) => status?.phase === 'Running').length;

  const created = await apps.createNamespacedDeployment({
    namespace,
    body: deployment('script', { name: 'main', image: 'app:1' }) as object,
  });
  expect(created.metadata?.creationTimestamp).toBeInstanceOf(Date);
  await apps.patchNamespacedDeploymentScale(
    { namespace, name: 'script', body: { spec: { replicas: 3 } } },
    setHeaderOptions('Content-Type', PatchStrategy.MergePatch),
  );
  await until('three pods to run', () => running() === 3);
  await apps.deleteNamespacedDeployment({ namespace, name: 'script' });
  await until('the pods to go', () => pods.list().length === 0);
  await pods.stop();
  await expect(apps.readNamespacedDeployment({ namespace, name: 'script' })).rejects.toMatchObject({ code: 404 });
});

test.concurrent('kubectl apply merges by the keys that OpenAPI gives it, and moves to the server without a conflict', async () => {
  const ref = { namespace, name: 'merged' };
  const manifest = (image: string, ...names: string[]) =>
    saved('merged.json', deployment(ref.name, { name: 'main', image, env: names.map((name) => ({ name })) }));
  const main = async () => (await cluster.client.get(Deployment, ref)).spec.template.spec.containers[0];
  await cluster.kubectl('apply', '-f', manifest('app:1', 'A', 'B'));
  await cluster.kubectl('set', 'env', 'deployment/merged', 'OTHER=1');
  await cluster.kubectl('apply', '-f', manifest('app:1', 'C', 'A'));
  expect((await main())?.env?.map(({ name }) => name)).toEqual(['C', 'A', 'OTHER']);

  await cluster.kubectl('apply', '--server-side', '-f', manifest('app:2', 'A'));
  expect(await main()).toMatchObject({ image: 'app:2', env: [{ name: 'A' }, { name: 'OTHER' }] });
  await expect(
    cluster.kubectl('apply', '--server-side', '--field-manager=rival', '-f', manifest('app:3')),
  ).rejects.toThrow('conflict with "kubectl"');
});

test.concurrent('kubectl explains fields, and names the one that is misspelt', async () => {
  expect(await cluster.kubectl('explain', 'deployment.spec.strategy.type')).toMatch(
    /ENUM:\s+Recreate\s+RollingUpdate[^]*Type of deployment/,
  );
  expect(await cluster.kubectl('explain', 'pod.spec.containers.ports', '-o', 'plaintext-openapiv2')).toMatch(
    /containerPort\s+<integer> -required-/,
  );
  await expect(cluster.apply(deployment('typo', { name: 'main', imag: 'app:1' }))).rejects.toThrow(
    'unknown field "spec.template.spec.containers[0].imag"',
  );
});

test.concurrent('a Service applied with port 53 on both protocols has both', async () => {
  const ports = ['TCP', 'UDP'].map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol }));
  await cluster.kubectl(
    'apply',
    '--server-side',
    '-f',
    saved('dns.json', { apiVersion: 'v1', kind: 'Service', metadata: { name: 'dns' }, spec: { ports } }),
  );
  expect((await cluster.client.get(Service, { namespace, name: 'dns' })).spec.ports).toMatchObject(ports);
});

test.concurrent('YAML with CRLF and a byte order mark gives the object that clean YAML gives', async () => {
  const manifest = (name: string) => `metadata:\n  name: ${name}\n\ndata:\n  text: |\n    größe\n    二\n`;
  const post = (text: string) =>
    cluster.request<ConfigMap>('POST', `/api/v1/namespaces/${namespace}/configmaps`, text, {
      'content-type': 'application/yaml',
    });
  const replies = await Promise.all([
    post(manifest('clean')),
    post(`\uFEFF${manifest('windows').replaceAll('\n', '\r\n')}`),
  ]);
  expect(replies.map(({ body }) => body.data)).toEqual([{ text: 'größe\n二\n' }, { text: 'größe\n二\n' }]);
});

test.concurrent('kubectl may send protobuf, and a client that accepts nothing else gets it', async () => {
  await cluster.kubectl('create', 'configmap', 'binary', '--from-literal=key=välue');
  const url = `${cluster.url}/api/v1/namespaces/${namespace}/configmaps`;
  const ask = async (rest, accept = PROTOBUF_TYPE) =>
    (await once(get(url + rest, { agent: cluster.agent, headers: { accept } }), 'response'))[0] as IncomingMessage;
  const read = async (schema, rest, accept?) =>
    decodeProtobuf(schema, Buffer.concat(await (await ask(rest, accept)).toArray()));
  const listSchema = structOf({ metadata: { type: 'ListMeta', number: [1] } });
  const items = { type: 'list', items: schemaOf(ConfigMap), ownership: 'atomic', keys: [] } as const;
  addField(listSchema, 'items', items, { number: [2] });
  const selected = '?fieldSelector=metadata.name=binary';
  const showing = (key) => ({
    kind: 'ConfigMapList',
    metadata: { resourceVersion: expect.stringMatching(/^\d+$/) },
    items: [{ data: { key } }],
  });

  expect(await read(listSchema, selected)).toMatchObject(showing('välue'));
  expect(await read(schemaOf(ConfigMap), '/binary')).toMatchObject({ kind: 'ConfigMap', data: { key: 'välue' } });
  const partial = structOf({ metadata: { type: 'ObjectMeta', number: [1] } });
  expect(await read(partial, '/binary', `${PROTOBUF_TYPE};as=PartialObjectMetadata;g=meta.k8s.io;v=v1`)).toMatchObject({
    kind: 'PartialObjectMetadata',
    metadata: { name: 'binary' },
  });

  await cluster.kubectl('patch', 'configmap', 'binary', '-p', '{"data":{"key":"new"}}');
  expect(await read(listSchema, selected)).toMatchObject(showing('new'));
  const frame = Buffer.concat(await (await ask(`${selected}&watch=1&timeoutSeconds=1`)).toArray());
  expect(frame.readUInt32BE()).toBe(frame.length - 4);
  const event = protobuf.Reader.create(frame.subarray(4));
  expect([event.uint32(), event.string()]).toEqual([0x0a, 'ADDED']);
  expect([event.uint32(), event.uint32() > 0, event.uint32()]).toEqual([0x12, true, 0x0a]);
  expect(decodeProtobuf(schemaOf(ConfigMap), event.bytes())).toMatchObject({ data: { key: 'new' } });
});
