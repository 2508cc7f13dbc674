import { afterAll, beforeAll, expect, test } from 'vitest';
import { ConfigMap, Pod, Secret } from '#api/kinds';
import { isPodReady } from '#api/pod-state';
import type { Volume } from '#api/types';
import { type Cluster, startCluster } from '../../support/cluster.ts';
import { appStatus, IDLE, NODES_ONLY, shell, TestPods } from '../../support/pods.ts';
import { until } from '../../support/until.ts';

let cluster: Cluster;
let pods: TestPods;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1, runtime: 'containerd', args: [...NODES_ONLY, '--timing', 'upstream'] });
  pods = new TestPods(cluster);
});
afterAll(() => cluster?.destroy());

/** A pod with one volume, at /data. */
const using = (source: Omit<Volume, 'name'>, script: string, mount: object = {}) => ({
  volumes: [{ name: 'data', ...source }],
  containers: [shell(script, { volumeMounts: [{ name: 'data', mountPath: '/data', ...mount }] })],
});
const named = (name: string) => ({ namespace: 'default', name });

test.concurrent('a pod waits for its ConfigMap, and then sees each change to it whole', async () => {
  await pods.create('reader', using({ configMap: { name: 'settings' } }, IDLE));
  expect(await pods.event('reader', 'FailedMount')).toContain('configmap "settings" not found');
  await cluster.client.create(ConfigMap, {
    metadata: named('settings'),
    data: { a: '1', old: 'x' },
    binaryData: { b: 'MQ==' },
  });
  await pods.when('reader', isPodReady);
  const read = () => pods.sh('reader', 'cd -P /data/..data && ls && cat a b');
  expect(await read()).toBe('a\nb\nold\n11');
  await cluster.client.update(ConfigMap, { metadata: named('settings'), data: { a: '2', b: '2' } });
  expect(await until('a change', async () => ((await read()).endsWith('11') ? undefined : read()))).toBe('a\nb\n22');
});

test.concurrent('a Secret is in memory and read-only, with the paths and modes that the pod chose', async () => {
  await cluster.client.create(Secret, { metadata: named('keys'), stringData: { key: 'secret', unused: 'x' } });
  const secret = { secretName: 'keys', items: [{ key: 'key', path: 'ssh/id', mode: 0o400 }] };
  const script = 'ls /data; cat /data/ssh/id; stat -Lc " %a" /data/ssh/id; stat -fc %T /data; touch /data/x 2>&1';
  expect(await pods.output('keys', using({ secret }, script))).toBe(
    'ssh\nsecret 400\ntmpfs\ntouch: /data/x: Read-only file system\n',
  );
});

test.concurrent("the downward API follows the pod's labels", async () => {
  const downwardAPI = { items: [{ path: 'labels', fieldRef: { fieldPath: 'metadata.labels' } }] };
  await pods.ready('labelled', using({ downwardAPI }, IDLE), { labels: { stage: 'one' } });
  expect(await pods.sh('labelled', 'cat /data/labels')).toBe('stage="one"');
  await cluster.client.patch(Pod, named('labelled'), { metadata: { labels: { stage: 'two' } } });
  await until('the new label', async () => (await pods.sh('labelled', 'cat /data/labels')) === 'stage="two"');
});

test.concurrent('projected tokens name the pod, and one for another audience does not open the API', async () => {
  const projected = {
    sources: [
      { serviceAccountToken: { path: 'token', audience: 'vault' } },
      { secret: { name: 'none', optional: true } },
    ],
  };
  await pods.ready('bearer', using({ projected }, IDLE));
  const review = async (path: string) => {
    const spec = { token: await pods.sh('bearer', `cat ${path}`) };
    return (await cluster.request<any>('POST', '/apis/authentication.k8s.io/v1/tokenreviews', { spec })).body.status;
  };
  expect((await review('/var/run/secrets/kubernetes.io/serviceaccount/token')).user).toMatchObject({
    username: 'system:serviceaccount:default:default',
    extra: { 'authentication.kubernetes.io/pod-name': ['bearer'] },
  });
  expect((await review('/data/token')).authenticated).not.toBe(true);
});

test.concurrent('an emptyDir outlives a restart of its container', async () => {
  await pods.create('scratch', {
    ...using({ emptyDir: {} }, 'cat /data/mark || { echo kept >/data/mark; exit 1; }'),
    restartPolicy: 'OnFailure',
  });
  await pods.when('scratch', ({ status }) => status.phase === 'Succeeded');
  expect(await pods.log('scratch')).toBe('kept\n');
});

test.concurrent('an emptyDir in memory holds no more than its limit, and belongs to the fsGroup', async () => {
  const script = 'mkdir /data/d; stat -c %g /data/d; head -c 2000000 /dev/zero 2>&1 >/data/big';
  const spec = using({ emptyDir: { medium: 'Memory', sizeLimit: '1Mi' } }, script);
  expect(await pods.output('small', { ...spec, securityContext: { runAsUser: 1000, fsGroup: 2000 } })).toMatch(
    /^2000\n.*(No space|error)/s,
  );
});

test.concurrent('a pod that overfills an emptyDir on disk is evicted', async () => {
  await pods.output(
    'hoarder',
    using({ emptyDir: { sizeLimit: '1Mi' } }, `head -c 2000000 /dev/zero >/data/big; ${IDLE}`),
  );
  expect((await pods.find('hoarder'))?.status).toMatchObject({
    phase: 'Failed',
    reason: 'Evicted',
    message: expect.stringContaining('"data"'),
  });
});

test.concurrent('a volume can be mounted inside a read-only one', async () => {
  const volumeMounts = [
    { name: 'inner', mountPath: '/data/a/b' },
    { name: 'outer', mountPath: '/data' },
  ];
  const volumes = [
    { name: 'outer', configMap: { name: 'none', optional: true } },
    { name: 'inner', emptyDir: {} },
  ];
  const containers = [shell('echo inside >/data/a/b/file; cat /data/a/b/file', { volumeMounts })];
  expect(await pods.output('nested', { volumes, containers })).toBe('inside\n');
});

test.concurrent('a hostPath must be what its type says', async () => {
  await pods.create('mistyped', using({ hostPath: { path: '/etc/passwd', type: 'Directory' } }, IDLE));
  expect(await pods.event('mistyped', 'FailedMount')).toContain('/etc/passwd is not a directory');
  await pods.remove('mistyped');
});

test.concurrent("a claim's data outlives its pod, also when written through a subPath", async () => {
  const access = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const hostPath = { path: '/run/test/disk', type: 'DirectoryOrCreate' };
  await cluster.apply(
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: 'disk' },
      spec: { ...access, capacity: { storage: '1Gi' }, hostPath },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'disk' },
      spec: { ...access, resources: { requests: { storage: '1Gi' } } },
    },
  );
  await cluster.kubectl('wait', 'pvc/disk', '--for=jsonpath={.status.phase}=Bound');
  const claim = { persistentVolumeClaim: { claimName: 'disk' } };
  await pods.output('writer', {
    ...using(claim, 'echo saved >/data/file', { subPath: 'a/b' }),
    securityContext: { runAsUser: 1000 },
  });
  await pods.remove('writer');
  expect(await pods.output('later', using(claim, 'cat /data/a/b/file'))).toBe('saved\n');
});

test.concurrent('a subPath can be one file of a ConfigMap, named by a variable', async () => {
  await cluster.client.create(ConfigMap, { metadata: named('files'), data: { 'single.conf': 'mine' } });
  const volumeMounts = [{ name: 'data', mountPath: '/etc/app.conf', subPathExpr: '$(NAME).conf' }];
  const containers = [shell('cat /etc/app.conf', { volumeMounts, env: [{ name: 'NAME', value: 'single' }] })];
  expect(await pods.output('single', { volumes: [{ name: 'data', configMap: { name: 'files' } }], containers })).toBe(
    'mine',
  );
});

test.concurrent('a link cannot lead a subPath out of its volume', async () => {
  const planter = shell('ln -s /etc /data/way-out', {
    name: 'plant',
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
  });
  await pods.create('led-astray', {
    ...using({ emptyDir: {} }, IDLE, { subPath: 'way-out' }),
    initContainers: [planter],
  });
  const pod = await pods.waitingFor('led-astray', 'CreateContainerConfigError');
  expect(appStatus(pod)?.state?.waiting?.message).toContain('leads out of its volume');
  await pods.remove('led-astray');
});

test.concurrent('a variable cannot make a subPath absolute', async () => {
  const volumeMounts = [{ name: 'data', mountPath: '/data', subPathExpr: '$(PART)' }];
  const containers = [shell(IDLE, { volumeMounts, env: [{ name: 'PART', value: '/etc' }] })];
  await pods.create('rooted', { volumes: [{ name: 'data', emptyDir: {} }], containers });
  const pod = await pods.waitingFor('rooted', 'CreateContainerConfigError');
  expect(appStatus(pod)?.state?.waiting?.message).toContain('absolute path');
  await pods.remove('rooted');
});
