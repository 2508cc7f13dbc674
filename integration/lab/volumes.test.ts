import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Deployment, PersistentVolume, PersistentVolumeClaim } from '#api/kinds';
import { HELLO_IMAGE } from '#lab/images/builtin';
import { isServing, nameOf, podsOf, Scene } from '../support/scene.ts';
import { type Cluster, startCluster } from '../support/cluster.ts';
import { until } from '../support/until.ts';

let cluster: Cluster;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 2, runtime: 'containerd' });
});
afterAll(() => cluster?.destroy());

/** Each pod, which is not root, signs a guest book on the volume and prints it. */
async function deploy(storageClassName: string): Promise<Scene> {
  const scene = await Scene.open(cluster);
  await scene.create(PersistentVolumeClaim, 'data', {
    spec: { storageClassName, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
  });
  const command = ['sh', '-c', 'hostname >> /data/guests && cat /data/guests && sleep 3600'];
  const spec = {
    containers: [{ name: 'main', image: HELLO_IMAGE, command, volumeMounts: [{ name: 'data', mountPath: '/data' }] }],
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
    securityContext: { runAsUser: 1000 },
    terminationGracePeriodSeconds: 0,
  };
  await scene.create(Deployment, 'app', { spec: podsOf('app', spec) });
  return scene;
}

const guestsOf = (scene: Scene, pod: string) =>
  until('the guest book', async () => (await scene.kubectl('logs', pod)).trim() || undefined);

test("a local volume's folder is deleted with its claim", async () => {
  const scene = await deploy('local');
  const [pod] = await scene.untilPods(1);
  expect(await guestsOf(scene, nameOf(pod!))).toBe(nameOf(pod!));
  const volume = (await scene.find(PersistentVolumeClaim, 'data'))!.spec.volumeName!;
  const node = pod!.spec.nodeName!;
  const folders = () => readdirSync(join(cluster.dir, 'hosts', node, 'volumes', node));
  expect(folders()).toEqual([volume]);

  await scene.delete(Deployment, 'app');
  await scene.delete(PersistentVolumeClaim, 'data');
  await scene.untilGone(PersistentVolume, volume);
  expect(folders()).toEqual([]);
});

test("a shared volume's data follows a pod whose node is killed", async () => {
  const scene = await deploy('shared');
  const [first] = await scene.untilPods(1);
  await guestsOf(scene, nameOf(first!));
  await cluster.pinnace('chaos', 'kill', first!.spec.nodeName!);
  const [second] = await scene.untilPods(1, (pod) => isServing(pod) && pod.spec.nodeName !== first!.spec.nodeName);
  expect(await guestsOf(scene, nameOf(second!))).toBe(`${nameOf(first!)}\n${nameOf(second!)}`);
});
