import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { conditionHolds } from '#api/conditions';
import { Node, Pod } from '#api/kinds';
import { isPodReady } from '#api/pod-state';
import type { TokenReview } from '#api/types';
import { file } from '#lab/images/archive';
import { cacheImage, HELLO_IMAGE } from '#lab/images/builtin';
import { ensurePrograms } from '#lab/programs/ensure';
import { type Cluster, PINNACE, startCluster } from '../../support/cluster.ts';
import { appStatus, IDLE, NODES_ONLY, shell, TestPods } from '../../support/pods.ts';
import { testPrograms } from '../../support/programs.ts';
import { until } from '../../support/until.ts';

let cluster: Cluster;
let pods: TestPods;

const MANIFESTS = '/etc/kubernetes/manifests';
const KUBELET_FLAGS = [
  '--housekeeping-interval=300ms',
  '--container-log-max-size=10Ki',
  '--container-log-max-files=2',
  '--image-maximum-gc-age=4s',
  '--manifest-url=http://127.0.0.1:8300/pod.json',
  '--http-check-frequency=300ms',
  '--file-check-frequency=300ms',
  '--node-status-update-frequency=300ms',
  '--node-labels=tier=edge',
  '--register-with-taints=lab=only:PreferNoSchedule',
];

beforeAll(async () => {
  const briefTokens = '--apiserver-arg=--service-account-max-token-expiration=5s';
  const args = [
    ...NODES_ONLY,
    '--timing',
    'upstream',
    briefTokens,
    ...KUBELET_FLAGS.map((flag) => `--kubelet-arg=${flag}`),
  ];
  cluster = await startCluster({ nodes: 1, runtime: 'containerd', args });
  pods = new TestPods(cluster);
});
afterAll(() => cluster?.destroy());

const manifest = (name: string, script = IDLE) =>
  JSON.stringify({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name },
    spec: { terminationGracePeriodSeconds: 1, containers: [shell(script)] },
  });
const writeOnNode = (path: string, content: string) =>
  pods.onNode(`mkdir -p $(dirname ${path}); echo '${content}' >${path}`);
const imagesOnNode = () => pods.onNode('ctr -n k8s.io images list -q');
const restart = async (target: string, meanwhile?: () => Promise<unknown>) => {
  await cluster.pinnace('chaos', 'kill', target);
  await meanwhile?.();
  await cluster.pinnace('chaos', 'start', target);
};

/** A registry on the node's loopback, with one image, open to `ali` with the password `sesame`. */
async function startRegistry(image: string) {
  const programs = await ensurePrograms([testPrograms.registry, 'busybox'], console.error);
  const [config, passwords] = ['/run/test/registry.yaml', '/run/test/passwords'];
  await writeOnNode(passwords, 'ali:$2b$04$Zq8kSEoP30FF2NHzHsfLyuCbPUSPugciNRD65mQZ84R90XkGs2Dwq');
  const auth = { htpasswd: { realm: 'test', path: passwords } };
  const storage = { filesystem: { rootdirectory: '/run/test/registry' } };
  await writeOnNode(config, JSON.stringify({ version: '0.1', storage, auth, http: { addr: '127.0.0.1:5000' } }));
  // It ends with its node.
  spawn(
    PINNACE,
    ['--dir', cluster.dir, 'node', 'exec', 'node-1', '--', programs.path('docker-registry'), 'serve', config],
    { stdio: 'ignore' },
  );
  const entries = [file('busybox', readFileSync(programs.path('busybox')), 0o755)];
  const archive = await cacheImage({ name: image, entries, config: { Cmd: ['/busybox', 'echo', 'pulled'] } });
  await pods.onNode(`ctr -n upload images import --no-unpack ${archive}`);
  await until('the push', () =>
    pods
      .onNode(`ctr -n upload images push --plain-http --user ali:sesame ${image}; echo $?`)
      .then((out) => out.endsWith('0\n')),
  );
}

const node = () => cluster.client.get(Node, { name: 'node-1' });

describe.concurrent('on a healthy node', () => {
  test('it registers with its labels, taints, versions and addresses', async () => {
    const { address } = (await cluster.status()).hosts.find(({ name }) => name === 'node-1')!;
    expect(await node()).toMatchObject({
      metadata: { labels: { tier: 'edge' } },
      spec: { taints: [{ key: 'lab', value: 'only', effect: 'PreferNoSchedule' }] },
      status: {
        addresses: [
          { type: 'InternalIP', address },
          { type: 'Hostname', address: 'node-1' },
        ],
        nodeInfo: {
          kubeletVersion: expect.stringMatching(/^v1\.34\./),
          containerRuntimeVersion: expect.stringMatching(/^containerd:\/\/\d/),
        },
      },
    });
  });

  test("a pod's token is replaced, so that it has a good one after the first has expired", async () => {
    await pods.ready('bearer');
    const read = () => pods.sh('bearer', 'cat /var/run/secrets/kubernetes.io/serviceaccount/token');
    const isGood = async (token: string) => {
      const reviews = '/apis/authentication.k8s.io/v1/tokenreviews';
      return (
        (await cluster.request<TokenReview>('POST', reviews, { spec: { token } })).body.status.authenticated === true
      );
    };
    const first = await read();
    await until('the first token to expire', async () => !(await isGood(first)));
    await until('a good one', async () => isGood(await read()));
    expect(appStatus((await pods.find('bearer'))!)?.restartCount).toBe(0);
    await pods.remove('bearer');
  });

  test('a private image needs its pull secret, is collected once unused, and a loaded image never is', async () => {
    const image = '127.0.0.1:5000/private:1';
    await startRegistry(image);
    await pods.create('never', { containers: [{ name: 'app', image, imagePullPolicy: 'Never' }] });
    await pods.create('stranger', { containers: [{ name: 'app', image }] });
    await pods.waitingFor('never', 'ErrImageNeverPull');
    await pods.waitingFor('stranger', 'ImagePullBackOff');
    await Promise.all([pods.remove('never'), pods.remove('stranger')]);

    await cluster.kubectl(
      'create',
      'secret',
      'docker-registry',
      'login',
      '--docker-server=127.0.0.1:5000',
      '--docker-username=ali',
      '--docker-password=sesame',
    );
    expect(
      await pods.output('member', { imagePullSecrets: [{ name: 'login' }], containers: [{ name: 'app', image }] }),
    ).toBe('pulled\n');
    await pods.create('always', { containers: [{ name: 'app', image, imagePullPolicy: 'Always' }] });
    await pods.waitingFor('always', 'ImagePullBackOff');
    expect(await imagesOnNode()).toContain(image);
    await Promise.all([pods.remove('member'), pods.remove('always')]);
    await until('the image to be collected', async () => !(await imagesOnNode()).includes(image));
    expect(await imagesOnNode()).toContain(HELLO_IMAGE);
  });

  test('logs are rotated, and only the latest files are kept', async () => {
    const { metadata } = await pods.ready('chatty', {
      terminationGracePeriodSeconds: 0,
      containers: [shell('echo first; while seq 500; do sleep 0.1; done')],
    });
    const folder = `/run/pinnace/kubelet/pods/${metadata.uid}/logs/app`;
    await until(
      'two rotations',
      async () => (await pods.onNode(`cd ${folder}; ls; grep -h first * || true`)) === '0.log\n0.log.1\n',
    );
    await pods.remove('chatty');
  });

  test('a static pod has a mirror that comes back, outlives a broken edit, and follows its file', async () => {
    const name = 'fixed-node-1';
    await writeOnNode(`${MANIFESTS}/fixed.json`, manifest('fixed'));
    const first = await pods.when(name, isPodReady);
    await cluster.client.delete(Pod, first.metadata);
    await writeOnNode(`${MANIFESTS}/fixed.json`, manifest('fixed').slice(0, 70));
    expect(await pods.event('node-1', 'InvalidManifest')).toContain('is ignored');
    await until('the file to be named', () =>
      cluster.logs('node-1/kubelet').includes(`${MANIFESTS}/fixed.json is ignored`),
    );
    const second = await pods.when(name, (pod) => pod.metadata.uid !== first.metadata.uid && isPodReady(pod));
    expect(appStatus(second)?.containerID).toBe(appStatus(first)?.containerID);

    await writeOnNode(`${MANIFESTS}/fixed.json`, manifest('fixed', `echo edited; ${IDLE}`));
    await until('the edit', async () => (await pods.log(name)) === 'edited\n');
    await pods.onNode(`rm ${MANIFESTS}/fixed.json`);
    await until('the mirror to go', async () => !(await pods.find(name)));
  });

  test('a static pod can come from a URL', async () => {
    const script = `mkdir /tmp/www; echo '${manifest('fetched')}' >/tmp/www/pod.json; PORT=8300 exec hello`;
    await pods.ready('manifest-server', { hostNetwork: true, containers: [shell(script)] });
    expect((await pods.when('fetched-node-1', isPodReady)).metadata.annotations).toMatchObject({
      'kubernetes.io/config.source': 'http',
    });
  });
});

// At the default frequencies, neither of these would get through its rounds within a test's minute.
describe('what sends no event', () => {
  test.concurrent("a change behind a manifest's link is found at --file-check-frequency", async () => {
    await pods.onNode(
      `mkdir -p ${MANIFESTS} /run/test; touch /run/test/linked; ln -s /run/test/linked ${MANIFESTS}/linked.json`,
    );
    for (const round of [1, 2, 3, 4]) {
      await writeOnNode('/run/test/linked', manifest('linked', `echo ${round}; ${IDLE}`));
      await until(`edit ${round}`, async () => (await pods.log('linked-node-1')) === `${round}\n`);
    }
    await pods.onNode(`rm ${MANIFESTS}/linked.json`);
    expect(await until('the mirror to go', async () => !(await pods.find('linked-node-1')))).toBe(true);
  });

  test.concurrent("a change to the node's images is reported at --node-status-update-frequency", async () => {
    const alias = 'pinnace.local/alias:1';
    const isListed = async () => JSON.stringify((await node()).status.images).includes(alias);
    for (let round = 0; round < 8; round++) {
      const isWanted = round % 2 === 0;
      await pods.onNode(`ctr -n k8s.io images ${isWanted ? `tag ${HELLO_IMAGE}` : 'remove'} ${alias}`);
      await until(`change ${round}`, async () => (await isListed()) === isWanted);
    }
    expect(await imagesOnNode()).not.toContain(alias);
  });
});

test('a restarted kubelet adopts its pods without a flip or a restart, and stops those deleted meanwhile', async () => {
  const probing = (port: number) => ({
    containers: [shell('exec hello', { readinessProbe: { tcpSocket: { port }, timeoutSeconds: 20 } })],
  });
  await Promise.all([
    pods.ready('steady', probing(8080)),
    pods.create('unready', probing(9)).then(() => pods.when('unready', (pod) => appStatus(pod)?.started)),
    pods.output('done', { containers: [shell('echo once')] }),
    pods.ready('orphan'),
  ]);
  await pods.when('done', ({ status }) => !conditionHolds(status.conditions, 'PodReadyToStartContainers'));
  const snapshot = () => Promise.all(['steady', 'unready', 'done'].map((name) => pods.find(name)));
  const before = await snapshot();
  await restart('node-1/kubelet', () =>
    cluster.client.delete(Pod, { namespace: 'default', name: 'orphan' }, { gracePeriodSeconds: 0 }),
  );
  const orphans = `ctr -n k8s.io containers list -q 'labels."io.kubernetes.pod.name"==orphan'`;
  await until('the orphan to go', async () => (await pods.onNode(orphans)) === '');
  await pods.ready('witness');
  // The same resourceVersions show that nothing at all was written.
  expect(await snapshot()).toEqual(before);
  expect(await pods.log('done')).toBe('once\n');
});

test('containers outlive containerd, and an exit while it is away is noticed', async () => {
  const id = appStatus(await pods.ready('quitter', { restartPolicy: 'Never' }))?.containerID?.split('://')[1];
  const before = appStatus((await pods.find('steady'))!);
  const [, pid] = (await pods.onNode(`ctr -n k8s.io tasks list | grep ${id}`)).split(/ +/);
  await restart('node-1/containerd', () => pods.onNode(`kill -9 ${pid}`));
  await pods.when('quitter', ({ status }) => status.phase === 'Failed');
  expect(appStatus((await pods.find('steady'))!)).toEqual(before);
});

test('a static pod starts while no apiserver answers', async () => {
  await restart('control-1/apiserver', async () => {
    await restart('node-1/kubelet', () =>
      writeOnNode(`${MANIFESTS}/alone.json`, manifest('alone', `echo on my own; ${IDLE}`)),
    );
    await until('its log', () => pods.onNode('grep -r "on my own" /run/pinnace/kubelet/pods'));
  });
  await pods.when('alone-node-1', isPodReady);
});

test('after power cuts, the addresses in use are those of the live pods', async () => {
  for (const name of ['cut-1', 'cut-2']) {
    await pods.create(name);
    await restart('node-1');
  }
  await Promise.all(
    ['steady', 'alone-node-1', 'cut-1', 'cut-2'].map((name) => until(`${name} to run`, () => pods.sh(name, 'echo up'))),
  );
  await until('the addresses to match', async () => {
    const { items } = await cluster.client.list(Pod);
    const live = items.filter(({ spec, status }) => status.phase === 'Running' && !spec.hostNetwork);
    const leased = await pods.onNode('ls /run/pinnace/kubelet/addresses/pinnace | grep ^10');
    expect(leased.trim().split('\n').toSorted()).toEqual(live.map(({ status }) => status.podIP).toSorted());
    return true;
  });
  expect(appStatus((await pods.find('done'))!)?.restartCount).toBe(0);
});
