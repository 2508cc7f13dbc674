import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect as connectHttp2, constants as http2Constants } from 'node:http2';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { parse as parseYaml } from 'yaml';
import { ConfigMap, Lease, Namespace, Secret } from '#api/kinds';
import { termOf } from '#api/term';
import { inform } from '#client/informers';
import { readKubeconfig } from '#client/kubeconfig';
import { systemClock } from '#process/clock';
import { createLogger } from '#process/log';
import { type Cluster, startCluster } from '../support/cluster.ts';
import { until } from '../support/until.ts';
import { watchOverRest } from '../support/watch.ts';

const API_ALONE = ['--without', 'scheduler,controller-manager,nats'];
const MERGE = { 'content-type': 'application/merge-patch+json' };

let cluster: Cluster;
beforeAll(async () => {
  cluster = await startCluster({ args: API_ALONE });
});
afterAll(() => cluster?.destroy());

/** A namespace of the test's own, and its ConfigMaps. */
async function workspace({ client, request } = cluster) {
  const { name: namespace } = (await client.create(Namespace, { metadata: { generateName: 'test-' }, spec: {} }))
    .metadata;
  const path = `/api/v1/namespaces/${namespace}/configmaps`;
  return {
    namespace,
    path,
    add: (name, extra: any = {}) =>
      client.create(ConfigMap, { ...extra, metadata: { namespace, name, ...extra.metadata } }),
    remove: (name) => client.delete(ConfigMap, { namespace, name }),
    list: async (query = '') => (await request<any>('GET', `${path}?${query}`)).body,
    watch: async (query) => {
      const watch = await watchOverRest(cluster, `${path}?watch=1&${query}`);
      onTestFinished(() => watch.close());
      return watch;
    },
  };
}

const versionOf = ({ metadata }) => Number(metadata.resourceVersion);
const summary = (events) => events.map(({ type, object }) => `${type} ${object.metadata.name ?? ''}`.trim());
const names = (count) => Array.from({ length: count }, (_, index) => `item-${String(index).padStart(3, '0')}`);

describe('writes', () => {
  test('concurrent writes each get a version of their own, and a watch resumes between any two', async () => {
    const { add, remove, list, watch } = await workspace();
    await Promise.all(names(100).map((name) => add(`old-${name}`)));
    const start = versionOf(await list());
    const [created] = await Promise.all([
      Promise.all(names(300).map((name) => add(name))),
      ...names(100).map((name) => remove(`old-${name}`)),
    ]);

    const events = await (await watch(`resourceVersion=${start}`)).take(400);
    const versions = events.map(({ object }) => versionOf(object));
    expect(versions).toEqual([...new Set(versions)].sort((one, other) => one - other));
    expect(versions).toEqual(expect.arrayContaining(created.map(versionOf)));
    expect(new Set(versions.map((version) => Math.floor(version / 256))).size).toBeLessThan(400);
    for (const at of [0, 57, 350]) {
      expect(await (await watch(`resourceVersion=${versions[at]}`)).take(399 - at)).toEqual(events.slice(at + 1));
    }
  });

  test('of concurrent creates of one name one succeeds, and concurrent patches are all kept', async () => {
    const { add, namespace } = await workspace();
    const creates = await Promise.allSettled(names(30).map(() => add('shared')));
    expect(creates.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
    const ref = { namespace, name: 'shared' };
    await Promise.all(names(150).map((key) => cluster.client.patch(ConfigMap, ref, { data: { [key]: 'set' } })));
    expect(Object.keys((await cluster.client.get(ConfigMap, ref)).data!)).toEqual(names(150));
  });

  test('a stale update is a conflict, and a write that changes nothing wakes no watcher', async () => {
    const { add, path, watch } = await workspace();
    const first = await add('a', { data: { key: '1' } });
    const events = await watch(`resourceVersion=${versionOf(first)}`);
    expect(versionOf((await cluster.request<any>('PUT', `${path}/a`, first)).body)).toBe(versionOf(first));
    expect((await cluster.request('PATCH', `${path}/a?dryRun=All`, { data: { key: 'dry' } }, MERGE)).status).toBe(200);
    await cluster.request('PATCH', `${path}/a`, { data: { key: '2' } }, MERGE);
    expect((await cluster.request('PUT', `${path}/a`, first)).status).toBe(409);
    expect(await events.take(1)).toMatchObject([{ type: 'MODIFIED', object: { data: { key: '2' } } }]);
  });

  test('applying the same file again changes nothing, however much later', async () => {
    const { path } = await workspace();
    const apply = () =>
      cluster.request<any>(
        'PATCH',
        `${path}/a?fieldManager=test`,
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: b}',
        {
          'content-type': 'application/apply-patch+yaml',
        },
      );
    const first = await apply();
    await until('the next second', () => Date.now() >= Date.parse(first.body.metadata.creationTimestamp) + 1000);
    const second = await apply();
    expect([first.status, second.status]).toEqual([201, 200]);
    expect(second.body).toEqual(first.body);
  });

  test('a finalizer holds a deleted object until it is removed', async () => {
    const { add, remove, path, list } = await workspace();
    await add('a', { metadata: { finalizers: ['example.com/hold'] } });
    await remove('a');
    expect((await list()).items[0].metadata.deletionTimestamp).toBeDefined();
    const added = { metadata: { finalizers: ['example.com/hold', 'example.com/more'] } };
    expect((await cluster.request('PATCH', `${path}/a`, added, MERGE)).status).toBe(422);
    await cluster.request('PATCH', `${path}/a`, { metadata: { finalizers: null } }, MERGE);
    expect((await list()).items).toEqual([]);
  });

  test('what is too large is refused with 413 and fails no neighbour', async () => {
    const { add, path } = await workspace();
    // Within the limit as YAML and as a ConfigMap, but six times the size as JSON.
    const swelling = `metadata: {name: big}\ndata: {a: "${'\\0'.repeat(900_000)}"}`;
    const [stored, sent, ...neighbours] = await Promise.all([
      cluster.request('POST', path, swelling, { 'content-type': 'application/yaml' }),
      cluster.request('POST', path, { metadata: { name: 'huge' }, data: { a: 'x'.repeat(3 * 2 ** 20) } }),
      ...names(10).map((name) => add(name, { data: { a: 'x'.repeat(500_000) } })),
    ]);
    expect([stored.status, sent.status, neighbours.length]).toEqual([413, 413, 10]);
  });

  test('nothing is created in a namespace after its deletion has begun', async () => {
    const { add, namespace } = await workspace();
    const deleting = cluster.client.call({ verb: 'delete', kind: Namespace, name: namespace });
    const creates = await Promise.allSettled(names(50).map((name) => add(name)));
    const { changedAt } = await deleting;
    expect(creates.filter((create) => create.status === 'fulfilled' && versionOf(create.value) > changedAt)).toEqual(
      [],
    );
  });

  test('a write that asks for the name alone gets that, and a refusal in full', async () => {
    const { namespace, list } = await workspace();
    const create = (metadata) =>
      cluster.client.create(ConfigMap, { metadata: { namespace, ...metadata }, data: { a: 'b' } }, { nameOnly: true });
    const reply = await create({ generateName: 'short-' });
    const { items } = await list();
    expect([reply, items[0].data]).toEqual([{ metadata: { name: items[0].metadata.name } }, { a: 'b' }]);
    await expect(create(reply.metadata)).rejects.toMatchObject({ reason: 'AlreadyExists' });
  });

  test('a deposed leader writes nothing', async () => {
    const { namespace } = await workspace();
    const metadata = { namespace: 'kube-system', name: 'boss' };
    const lease = await cluster.client.create(Lease, { metadata, spec: { holderIdentity: 'one' } });
    const write = (name) =>
      cluster.client.scoped({ term: termOf(lease) }).create(ConfigMap, { metadata: { namespace, name } });
    await write('in-office');
    await cluster.client.update(Lease, { ...lease, spec: { holderIdentity: 'two', leaseTransitions: 1 } });
    await expect(write('deposed')).rejects.toThrow('is over');
  });
});

describe('reads', () => {
  test('all pages of a list show the moment of the first', async () => {
    const { add, remove, list } = await workspace();
    await Promise.all(names(5).map((name) => add(name)));
    const first = await list('limit=2');
    await Promise.all([remove('item-003'), add('item-002a')]);
    const rest = await list(`limit=9&continue=${first.metadata.continue}`);
    expect(first.metadata.remainingItemCount).toBe(3);
    expect([...first.items, ...rest.items].map(({ metadata }) => metadata.name)).toEqual(names(5));
    expect(rest.metadata).toEqual({ resourceVersion: first.metadata.resourceVersion });
  });

  test('an object that enters or leaves a selection is added or deleted', async () => {
    const { add, path, watch } = await workspace();
    const events = await watch('labelSelector=tier%3Dweb');
    await add('a');
    for (const tier of ['web', 'db'])
      await cluster.request('PATCH', `${path}/a`, { metadata: { labels: { tier } } }, MERGE);
    await add('b', { metadata: { labels: { tier: 'web' } } });
    expect(summary(await events.take(3))).toEqual(['ADDED a', 'DELETED a', 'ADDED b']);
  });

  test("a watch resumed from a deletion's version replays nothing", async () => {
    const { add, remove, watch } = await workspace();
    const first = await watch(`resourceVersion=${versionOf(await add('a'))}`);
    await remove('a');
    const [deleted] = await first.take(1);
    const resumed = await watch(`resourceVersion=${versionOf(deleted.object)}`);
    await add('b');
    expect(summary([deleted, ...(await resumed.take(1))])).toEqual(['DELETED a', 'ADDED b']);
  });

  test('a watch over a WebSocket sends each event as one text message', async ({ onTestFinished }) => {
    const { path } = await workspace();
    const create = (name: string) => cluster.request('POST', path, { metadata: { name } });
    await Promise.all(['a', 'b'].map(create));
    const socket = new WebSocket(`${cluster.url.replace('https', 'wss')}${path}?watch=1`, { agent: cluster.agent });
    onTestFinished(() => socket.terminate());
    const events: unknown[] = [];
    socket.on('message', (data: Buffer, isBinary) => events.push(isBinary || JSON.parse(data.toString())));
    await until('the present objects', () => events.length === 2);
    await create('c');
    await until('the new one', () => events.length === 3);
    expect(events).toMatchObject(['a', 'b', 'c'].map((name) => ({ type: 'ADDED', object: { metadata: { name } } })));
  });

  test('a streaming list of nothing still ends with its bookmark', async () => {
    const { watch } = await workspace();
    const events = await watch('sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true');
    const annotations = { 'k8s.io/initial-events-end': 'true' };
    expect(await events.take(1)).toMatchObject([{ type: 'BOOKMARK', object: { metadata: { annotations } } }]);
  });

  test('a version that is too old or too new is an error before any data', async () => {
    const { add, list, watch } = await workspace();
    const future = versionOf(await add('a')) + 1e9;
    expect(await list('resourceVersion=1&resourceVersionMatch=Exact')).toMatchObject({ code: 410, reason: 'Expired' });
    expect(await (await watch('resourceVersion=1')).take(1)).toMatchObject([{ type: 'ERROR', object: { code: 410 } }]);
    expect(await list(`resourceVersion=${future}`)).toMatchObject({ code: 504 });
    expect((await watch(`resourceVersion=${future}`)).status).toBe(504);
  });

  test('HTTP/2, gzip, YAML, tables and metadata show the same objects', async () => {
    const { add, path, list } = await workspace();
    await add('a', { data: { text: 'é'.repeat(200_000) } });
    const session = connectHttp2(cluster.url, readKubeconfig(cluster.kubeconfig));
    onTestFinished(() => session.destroy());
    const { items } = await list();
    expect(await json(session.request({ ':path': path }))).toMatchObject({ items });
    const zipped = session.request({ ':path': path, 'accept-encoding': 'gzip' });
    expect(await json(zipped.pipe(createGunzip()))).toMatchObject({ items });

    const asYaml = await cluster.request('GET', path, undefined, { accept: 'application/yaml' });
    expect(parseYaml(asYaml.text)).toMatchObject({ kind: 'ConfigMapList', items });
    const as = async (kind) =>
      (await cluster.request<any>('GET', path, undefined, { accept: `application/json;as=${kind};g=meta.k8s.io;v=v1` }))
        .body;
    expect((await as('Table')).rows[0].cells.slice(0, 2)).toEqual(['a', 1]);
    expect((await as('PartialObjectMetadataList')).items).toEqual([
      { kind: 'PartialObjectMetadata', apiVersion: 'meta.k8s.io/v1', metadata: items[0].metadata },
    ]);
  });

  test('over HTTP/2 a reply without a body ends, as does one to a request that was not read or was given up', async () => {
    const { path } = await workspace();
    const session = connectHttp2(cluster.url, readKubeconfig(cluster.kubeconfig));
    onTestFinished(() => session.destroy());
    async function ask(sent, body?: string) {
      const stream = session.request(sent, { endStream: false }).end(body);
      const [[headers], reply] = await Promise.all([once(stream, 'response'), text(stream)]);
      return { code: headers[':status'], etag: headers.etag, reply };
    }
    session.request({ ':path': path }).close(http2Constants.NGHTTP2_CANCEL);
    const document = '/openapi/v3/apis/coordination.k8s.io/v1';
    const { etag } = await ask({ ':path': document });
    expect(await ask({ ':path': document, 'if-none-match': etag })).toMatchObject({ code: 304, reply: '' });
    expect(await ask({ ':path': path, ':method': 'HEAD' })).toMatchObject({ code: 200, reply: '' });
    const refused = await ask({ ':path': '/api/v1/nothings', ':method': 'POST' }, 'x'.repeat(100_000));
    expect(JSON.parse(refused.reply)).toMatchObject({ code: 404 });
  });
});

describe('faults', () => {
  test.each(['apiserver', 'etcd'])('after %s is killed nothing is lost, and an informer carries on', async (victim) => {
    const { add, remove, namespace } = await workspace();
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    const context = {
      client: cluster.client,
      clock: systemClock,
      log: createLogger('test', 'error'),
      signal: stop.signal,
    };
    const cache = inform(context, ConfigMap, { namespace });
    const [kept] = await Promise.all([add('kept'), add('removed')]);
    const secret = await cluster.client.create(Secret, { metadata: { namespace, name: 's' }, stringData: { a: 'b' } });
    await until('the informer to fill', () => cache.size === 2);

    await cluster.pinnace('chaos', 'kill', `control-1/${victim}`);
    await cluster.pinnace('chaos', 'start', `control-1/${victim}`);
    expect(await until('the API', () => cluster.client.get(ConfigMap, kept.metadata))).toEqual(kept);
    expect(await cluster.client.get(Secret, secret.metadata)).toEqual(secret);
    await Promise.all([remove('removed'), add('added')]);
    await until(
      'the informer to catch up',
      () =>
        String(
          cache
            .list()
            .map(({ metadata }) => metadata.name)
            .sort(),
        ) === 'added,kept',
    );
  });
});

describe('upkeep', () => {
  let small: Cluster;
  beforeAll(async () => {
    const flags = ['--etcd-quota-bytes=4000000', '--etcd-compaction-interval=1s', '--event-ttl=1s'];
    small = await startCluster({ args: [...API_ALONE, ...flags.map((flag) => `--apiserver-arg=${flag}`)] });
  });
  afterAll(() => small?.destroy());

  test('an old continue token expires and offers a fresh one, and old Events go', async () => {
    const { add, list, namespace } = await workspace(small);
    const events = `/api/v1/namespaces/${namespace}/events`;
    const event = { metadata: { name: 'e' }, involvedObject: { namespace } };
    expect((await small.request('POST', events, event)).status).toBe(201);
    await Promise.all(names(2).map((name) => add(name)));
    const token = (await list('limit=1')).metadata.continue;
    await add('later');

    const refusal = await until('compaction', async () => {
      const reply = await list(`continue=${token}`);
      return reply.code === 410 && reply;
    });
    expect((await list(`continue=${refusal.metadata.continue}`)).items).toHaveLength(2);
    await until('the Event to expire', async () => (await small.request('GET', `${events}/e`)).status === 404);
  });

  test('etcd takes a snapshot, which lets go of its log in memory, within a few thousand writes', async () => {
    const { add, namespace } = await workspace();
    await add('counter');
    for (let count = 0; count < 2000; count++) {
      await cluster.client.patch(ConfigMap, { namespace, name: 'counter' }, { data: { count: String(count) } });
    }
    const folder = join(cluster.dir, 'hosts/control-1/etcd/member/snap');
    await until('a snapshot', () => readdirSync(folder).some((name) => name.endsWith('.snap')));
  }, 180_000);

  test('a full etcd refuses writes by name, and takes them again after deletes', async () => {
    const { add, list, path, namespace } = await workspace(small);
    await Promise.allSettled(names(6).map((name) => add(name, { data: { a: 'x'.repeat(1_000_000) } })));
    const probe = () => small.request<any>('POST', path, { metadata: { generateName: 'probe-' } });
    await until('etcd to be full', async () => (await probe()).body.message?.includes('etcd is full'));

    expect((await list()).items.length).toBeGreaterThan(3);
    await small.client.create(Lease, { metadata: { namespace, name: 'alive' }, spec: {} });
    expect((await small.request('DELETE', path)).status).toBe(200);
    await until('room', async () => (await probe()).status === 201);
  });
});
