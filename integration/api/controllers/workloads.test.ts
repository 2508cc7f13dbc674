import { dirname } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { conditionHolds, findCondition } from '#api/conditions';
import {
  ControllerRevision,
  CronJob,
  DaemonSet,
  Deployment,
  HorizontalPodAutoscaler,
  Job,
  MutatingWebhookConfiguration,
  Node,
  PersistentVolumeClaim,
  Pod,
  ReplicaSet,
  ReplicationController,
  ResourceQuota,
  StatefulSet,
} from '#api/kinds';
import { controllerOf, isDeleting } from '#api/meta';
import { isPodActive, isPodFinished } from '#api/pod-state';
import { toTime } from '#api/time';
import type { JobSpec, MutatingWebhook } from '#api/types';
import { type Cluster, startCluster, succeed } from '../../support/cluster.ts';
import { startJsonServer } from '../../support/json-server.ts';
import { until } from '../../support/until.ts';
import {
  EXIT_AFTER,
  EXIT_CODE,
  isServing,
  nameOf,
  podsOf,
  READY,
  Scene,
  STOP_AFTER,
  template,
} from '../../support/scene.ts';

let cluster: Cluster;
const ending = new AbortController();

beforeAll(async () => {
  const flags = ['--job-backoff=10ms', '--horizontal-pod-autoscaler-sync-period=200ms'];
  // No test here is about lost nodes, so none is to be lost however busy the machine is.
  cluster = await startCluster({
    nodes: 3,
    args: ['--timing', 'upstream', ...flags.map((flag) => `--controller-manager-arg=${flag}`)],
  });
});
afterAll(async () => {
  ending.abort();
  await cluster?.destroy();
});

const withImage = (image: string) => ({ spec: { template: { spec: { containers: [{ name: 'main', image }] } } } });
const runs = (image: string) => (pod: Pod) => isServing(pod) && pod.spec.containers[0]!.image === image;

/** Records a measure of the namespace's pods after every change to them. */
async function record<T>(scene: Scene, measure: (pods: Pod[]) => T): Promise<T[]> {
  const pods = await scene.follow(Pod, ending.signal);
  const seen: T[] = [];
  pods.onChange(() => seen.push(measure(pods.list())));
  return seen;
}

describe.concurrent('ReplicaSet and ReplicationController', () => {
  test('a set adopts a pod that fits, releases and replaces one that is relabelled, and leaves pods alone when its template changes', async () => {
    const scene = await Scene.open(cluster);
    await scene.create(Pod, 'stray', template('web'));
    await scene.create(ReplicaSet, 'web', { spec: { replicas: 3, ...podsOf('web') } });
    await scene.untilPods(3, (pod) => controllerOf(pod)?.name === 'web');

    await scene.patch(Pod, 'stray', { metadata: { labels: { app: 'debug' } } });
    await scene.until(Pod, 'stray', (pod) => !controllerOf(pod));
    const before = await scene.untilPods(3, isServing, 'app=web');

    const { metadata } = await scene.patch(ReplicaSet, 'web', withImage('app:2'));
    await scene.until(
      ReplicaSet,
      'web',
      ({ status }) => status.observedGeneration === metadata.generation && status.availableReplicas === 3,
    );
    expect((await scene.list(Pod, 'app=web')).map(nameOf)).toEqual(before.map(nameOf));
  });

  test('a refused pod shows as ReplicaFailure until there is room', async () => {
    const scene = await Scene.open(cluster);
    await scene.create(ResourceQuota, 'small', { spec: { hard: { pods: '2' } } });
    await scene.until(ResourceQuota, 'small', ({ status }) => status.used);
    await scene.create(ReplicationController, 'web', { spec: { replicas: 3, template: template('web') } });
    const refused = await scene.until(
      ReplicationController,
      'web',
      ({ status }) => status.replicas === 2 && status.conditions,
    );
    expect(refused.status.conditions).toMatchObject([
      { type: 'ReplicaFailure', message: expect.stringContaining('exceeded quota') },
    ]);
    await scene.patch(ReplicationController, 'web', { spec: { replicas: 2 } });
    await scene.until(ReplicationController, 'web', ({ status }) => !status.conditions);
  });

  test('pods that their node refuses come slowly', async () => {
    const scene = await Scene.open(cluster);
    const containers = [{ name: 'main', image: 'app:1', resources: { requests: { cpu: '500' } } }];
    await scene.create(Deployment, 'huge', { spec: podsOf('huge', { nodeName: 'node-1', containers }) });
    const failed = await until('four failed pods', async () => {
      const pods = (await scene.list(Pod)).filter(isPodFinished);
      return pods.length >= 4 && pods;
    });
    const [, second, , fourth] = failed
      .map(({ metadata }) => Date.parse(metadata.creationTimestamp))
      .sort((one, other) => one - other);
    expect(fourth! - second!).toBeGreaterThanOrEqual(3000);
  });

  test('the example rolls from one ReplicationController to another and never has fewer than three pods serving', async () => {
    const scene = await Scene.open(cluster);
    await scene.kubectl('apply', '-f', 'examples/rolling-update/shop.yaml');
    await scene.untilPods(3);
    const serving = await record(scene, (pods) => pods.filter(isServing).length);
    const env = { ...cluster.env, PATH: `${dirname(cluster.kubectlPath)}:${process.env['PATH']}` };
    await succeed('examples/rolling-update/roll.sh', ['shop-v1', 'shop-v2', `--namespace=${scene.namespace}`], { env });
    await scene.untilPods(3, (pod) => controllerOf(pod)?.name === 'shop-v2');
    expect(Math.min(...serving)).toBe(3);
  });
});

describe.concurrent('Deployment', () => {
  test('a rollout stays within maxSurge and maxUnavailable, and can be undone', async () => {
    const scene = await Scene.open(cluster);
    const strategy = { rollingUpdate: { maxSurge: 2, maxUnavailable: 1 } };
    await scene.create(Deployment, 'web', { spec: { replicas: 6, strategy, ...podsOf('web') } });
    await scene.kubectl('rollout', 'status', 'deployment/web');
    const seen = await record(scene, (pods) => ({
      active: pods.filter(isPodActive).length,
      serving: pods.filter(isServing).length,
    }));

    await scene.patch(Deployment, 'web', withImage('app:2'));
    await scene.kubectl('rollout', 'status', 'deployment/web');
    await scene.untilPods(6, runs('app:2'));
    await scene.kubectl('rollout', 'undo', 'deployment/web');
    await scene.untilPods(6, runs('app:1'));

    expect(Math.max(...seen.map(({ active }) => active))).toBeLessThanOrEqual(8);
    expect(Math.min(...seen.map(({ serving }) => serving))).toBeGreaterThanOrEqual(5);
    expect((await scene.kubectl('rollout', 'history', 'deployment/web')).match(/^\d+/gm)).toEqual(['2', '3']);
    await scene.until(
      Deployment,
      'web',
      ({ metadata }) => metadata.annotations?.['deployment.kubernetes.io/revision'] === '3',
    );
  });

  test('Recreate starts no new pod while an old one is still stopping, and old sets are trimmed', async () => {
    const scene = await Scene.open(cluster);
    const spec = { replicas: 2, strategy: { type: 'Recreate' as const }, revisionHistoryLimit: 0 };
    await scene.create(Deployment, 'web', { spec: { ...spec, ...podsOf('web', {}, { [STOP_AFTER]: '300ms' }) } });
    await scene.untilPods(2);
    const images = await record(
      scene,
      (pods) => new Set(pods.filter((pod) => !isPodFinished(pod)).map((pod) => pod.spec.containers[0]!.image)).size,
    );
    await scene.patch(Deployment, 'web', withImage('app:2'));
    await scene.untilPods(2, runs('app:2'));
    expect(Math.max(...images)).toBe(1);
    await until('one set', async () => (await scene.list(ReplicaSet)).length === 1);
  });

  test('a paused Deployment scales but does not roll, and a stuck rollout passes its deadline', async () => {
    const scene = await Scene.open(cluster);
    await scene.create(Deployment, 'web', { spec: { progressDeadlineSeconds: 1, ...podsOf('web') } });
    await scene.untilPods(1);
    await scene.patch(Deployment, 'web', {
      spec: { paused: true, replicas: 2, template: { metadata: { annotations: { [READY]: 'false' } } } },
    });
    await scene.untilPods(2);
    expect(await scene.list(ReplicaSet)).toHaveLength(1);

    await scene.patch(Deployment, 'web', { spec: { paused: false } });
    const stuck = await scene.until(
      Deployment,
      'web',
      ({ status }) =>
        status.updatedReplicas &&
        status.availableReplicas === 2 &&
        findCondition(status.conditions, 'Progressing')?.reason === 'ProgressDeadlineExceeded',
    );
    expect(stuck.status).toMatchObject({ replicas: 3, updatedReplicas: 1, availableReplicas: 2 });
  });

  test("a webhook that alters every ReplicaSet's template leads to one ReplicaSet", async ({ onTestFinished }) => {
    const [scene, server] = await Promise.all([Scene.open(cluster), startJsonServer()]);
    onTestFinished(() => server.close());
    const patch = btoa(
      JSON.stringify([{ op: 'add', path: '/spec/template/spec/containers/0/image', value: 'mirror/app:1' }]),
    );
    server.handlers.set('/', ({ request, ...review }: any) => ({
      ...review,
      response: { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch },
    }));
    const webhook: MutatingWebhook = {
      name: 'mirror.example.com',
      clientConfig: { url: `${server.url}/`, caBundle: btoa(server.ca) },
      rules: [{ operations: ['CREATE'], apiGroups: ['apps'], apiVersions: ['v1'], resources: ['replicasets'] }],
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': scene.namespace } },
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    };
    await scene.create(MutatingWebhookConfiguration, scene.namespace, { webhooks: [webhook] });
    await scene.create(Deployment, 'web', { spec: podsOf('web') });
    await scene.untilPods(1, runs('mirror/app:1'));
    await scene.patch(Deployment, 'web', { spec: { replicas: 2 } });
    await scene.until(
      Deployment,
      'web',
      ({ status }) => status.updatedReplicas === 2 && status.availableReplicas === 2,
    );
    expect(await scene.list(ReplicaSet)).toHaveLength(1);
  });

  test('an autoscaler follows usage up to its maximum and down again', async () => {
    const scene = await Scene.open(cluster);
    const containers = [{ name: 'main', image: 'app:1', resources: { requests: { cpu: '10m' } } }];
    await scene.create(Deployment, 'web', {
      spec: podsOf('web', { containers }, { 'simulated.pinnace.dev/cpu': '20m' }),
    });
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const behavior = { scaleDown: { stabilizationWindowSeconds: 0 } };
    await scene.create(HorizontalPodAutoscaler, 'web', { spec: { scaleTargetRef, maxReplicas: 4, behavior } });
    await scene.untilPods(4);
    const { status } = await scene.until(
      HorizontalPodAutoscaler,
      'web',
      (each) => findCondition(each.status.conditions, 'ScalingLimited')?.reason === 'TooManyReplicas',
    );
    expect(status.currentMetrics![0]!.resource!.current.averageUtilization).toBeGreaterThan(80);

    const metrics = [
      { type: 'Resource', resource: { name: 'cpu', target: { type: 'AverageValue', averageValue: '100m' } } },
    ];
    await scene.patch(HorizontalPodAutoscaler, 'web', { spec: { metrics } });
    await scene.until(Deployment, 'web', ({ spec }) => spec.replicas === 1);
  });
});

describe.concurrent('StatefulSet and DaemonSet', () => {
  const data = {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  } as PersistentVolumeClaim;

  test('pods start in order with their own claims, roll down to the partition, and roll back', async () => {
    const scene = await Scene.open(cluster);
    const waiting = await record(scene, (pods) => pods.filter((pod) => !isServing(pod)).length);
    await scene.create(StatefulSet, 'db', {
      spec: { replicas: 3, serviceName: 'db', volumeClaimTemplates: [data], ...podsOf('db') },
    });
    const [first] = await scene.untilPods(3);
    expect(first!.spec).toMatchObject({ hostname: 'db-0', subdomain: 'db' });
    expect((await scene.list(PersistentVolumeClaim)).map(nameOf)).toEqual(['data-db-0', 'data-db-1', 'data-db-2']);

    await scene.patch(StatefulSet, 'db', {
      spec: { ...withImage('app:2').spec, updateStrategy: { rollingUpdate: { partition: 1 } } },
    });
    await scene.untilPods(3, (pod) => runs(nameOf(pod) === 'db-0' ? 'app:1' : 'app:2')(pod));
    expect(Math.max(...waiting)).toBe(1);
    await scene.delete(Pod, 'db-0');
    const again = await scene.until(Pod, 'db-0', (pod) => pod.metadata.uid !== first!.metadata.uid && isServing(pod));
    expect(again.spec).toMatchObject({ nodeName: first!.spec.nodeName, containers: [{ image: 'app:1' }] });

    await scene.kubectl('rollout', 'undo', 'statefulset/db');
    await scene.untilPods(3, runs('app:1'));
    expect((await scene.list(ControllerRevision)).map(({ revision }) => revision).sort()).toEqual([2, 3]);
  });

  test('the retention policy deletes claims with a pod that is scaled away, and with the set', async () => {
    const scene = await Scene.open(cluster);
    const persistentVolumeClaimRetentionPolicy = { whenScaled: 'Delete', whenDeleted: 'Delete' };
    const spec = {
      replicas: 2,
      podManagementPolicy: 'Parallel' as const,
      ordinals: { start: 5 },
      persistentVolumeClaimRetentionPolicy,
    };
    await scene.create(StatefulSet, 'db', { spec: { ...spec, volumeClaimTemplates: [data], ...podsOf('db') } });
    expect((await scene.untilPods(2)).map(nameOf)).toEqual(['db-5', 'db-6']);
    await scene.patch(StatefulSet, 'db', { spec: { replicas: 1 } });
    await scene.untilGone(PersistentVolumeClaim, 'data-db-6');
    expect(isDeleting((await scene.find(PersistentVolumeClaim, 'data-db-5'))!)).toBe(false);
    await scene.delete(StatefulSet, 'db');
    await scene.untilGone(PersistentVolumeClaim, 'data-db-5');
  });

  test.for([
    { rollingUpdate: { maxUnavailable: 1 }, least: 2 },
    { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }, least: 3 },
  ])(
    'a DaemonSet follows node labels and keeps $least of 3 serving while it rolls',
    async ({ rollingUpdate, least }) => {
      const scene = await Scene.open(cluster);
      const label = (node: string, value: string | null) =>
        scene.patch(Node, node, { metadata: { labels: { [scene.namespace]: value } } });
      await scene.create(DaemonSet, 'agent', {
        spec: { updateStrategy: { rollingUpdate }, ...podsOf('agent', { nodeSelector: { [scene.namespace]: 'yes' } }) },
      });
      for (const node of ['node-1', 'node-2', 'node-3']) await label(node, 'yes');
      await scene.untilPods(3);

      const serving = await record(
        scene,
        (pods) => new Set(pods.filter(isServing).map(({ spec }) => spec.nodeName)).size,
      );
      await scene.patch(DaemonSet, 'agent', withImage('app:2'));
      await scene.kubectl('rollout', 'status', 'daemonset/agent');
      await scene.untilPods(3, runs('app:2'));
      expect(Math.min(...serving)).toBe(least);

      await label('node-2', null);
      await scene.untilPods(2, ({ spec }) => spec.nodeName !== 'node-2');
      await scene.until(
        DaemonSet,
        'agent',
        ({ status }) => status.desiredNumberScheduled === 2 && status.numberReady === 2,
      );
    },
  );
});

describe.concurrent('Job and CronJob', () => {
  const work = (annotations?: Record<string, string>) => template('work', { restartPolicy: 'Never' }, annotations);
  const ended = (scene: Scene, type: string) =>
    scene.until(Job, 'work', ({ status }) => conditionHolds(status.conditions, type));
  const reasonOf = ({ status }: Job) => status.conditions?.at(-1)?.reason;
  const INDEX = 'batch.kubernetes.io/job-completion-index';

  async function start(spec: JobSpec): Promise<Scene> {
    const scene = await Scene.open(cluster);
    await scene.create(Job, 'work', { spec });
    return scene;
  }

  async function endIndex(scene: Scene, index: number, code: number): Promise<void> {
    const pod = await until(`a pod for index ${index}`, async () =>
      (await scene.list(Pod, `${INDEX}=${index}`)).find(isServing),
    );
    await scene.annotate(nameOf(pod), { [EXIT_CODE]: String(code) });
    await scene.until(Pod, nameOf(pod), isPodFinished);
  }

  test('a Job runs exactly its completions within its parallelism, and goes after its time to live', async () => {
    const scene = await Scene.open(cluster);
    const active = await record(scene, (pods) => pods.filter(isPodActive).length);
    await scene.create(Job, 'work', {
      spec: { completions: 7, parallelism: 3, template: work({ [EXIT_AFTER]: '20ms' }) },
    });
    expect((await ended(scene, 'Complete')).status).toMatchObject({ succeeded: 7, completionTime: expect.any(String) });
    await scene.untilPods(7, (pod) => isPodFinished(pod) && !pod.metadata.finalizers);
    expect(Math.max(...active)).toBeLessThanOrEqual(3);
    await scene.patch(Job, 'work', { spec: { ttlSecondsAfterFinished: 0 } });
    await scene.untilGone(Job, 'work');
    expect(await scene.list(Pod)).toEqual([]);
  });

  test.for<[string, number, JobSpec]>([
    ['BackoffLimitExceeded', 3, { backoffLimit: 2, template: work({ [EXIT_CODE]: '1' }) }],
    ['DeadlineExceeded', 1, { activeDeadlineSeconds: 2, template: work() }],
    [
      'PodFailurePolicy',
      1,
      {
        podFailurePolicy: { rules: [{ action: 'FailJob', onExitCodes: { operator: 'In', values: [42] } }] },
        template: work({ [EXIT_CODE]: '42' }),
      },
    ],
  ])('a Job fails for %s with %i failed pods', async ([reason, failed, spec]) => {
    const job = await ended(await start(spec), 'Failed');
    expect([reasonOf(job), job.status.failed, job.status.active]).toEqual([reason, failed, undefined]);
  });

  test('each index has its own limit on failures', async () => {
    const scene = await start({
      completionMode: 'Indexed',
      completions: 3,
      parallelism: 3,
      backoffLimitPerIndex: 1,
      template: work(),
    });
    for (const [index, code] of [
      [0, 0],
      [1, 1],
      [2, 1],
      [1, 1],
      [2, 0],
    ])
      await endIndex(scene, index!, code!);
    const job = await ended(scene, 'Failed');
    expect(job.status).toMatchObject({ completedIndexes: '0,2', failedIndexes: '1', succeeded: 2, failed: 3 });
    expect(reasonOf(job)).toBe('FailedIndexes');
  });

  test('a success policy ends the Job and stops the other pods', async () => {
    const successPolicy = { rules: [{ succeededIndexes: '0' }] };
    const scene = await start({
      completionMode: 'Indexed',
      completions: 3,
      parallelism: 3,
      successPolicy,
      template: work(),
    });
    await scene.untilPods(3);
    await endIndex(scene, 0, 0);
    const job = await ended(scene, 'Complete');
    expect([reasonOf(job), job.status.succeeded, job.status.failed]).toEqual(['SuccessPolicy', 1, undefined]);
    expect((await scene.untilPods(1, isPodFinished))[0]!.spec.hostname).toBe('work-0');
  });

  test('suspending stops the pods without counting them as failed, and deleting the Job frees them', async () => {
    const scene = await start({ parallelism: 2, backoffLimit: 0, template: work() });
    await scene.untilPods(2);
    await scene.patch(Job, 'work', { spec: { suspend: true } });
    await scene.untilPods(0);
    await scene.patch(Job, 'work', { spec: { suspend: false } });
    expect((await scene.until(Job, 'work', ({ status }) => status.ready === 2)).status.failed).toBeUndefined();
    await scene.delete(Job, 'work');
    await scene.untilPods(0);
  });

  test('a CronJob that missed hundreds of its times runs once and carries on', async () => {
    const scene = await Scene.open(cluster);
    const jobTemplate = { spec: { template: work({ [EXIT_CODE]: '0' }) } };
    // The minute just past, once an hour, so that the next time does not come during the test.
    const dueMs = Math.floor(Date.now() / 60_000) * 60_000;
    await scene.create(CronJob, 'report', {
      spec: { schedule: `${new Date(dueMs).getUTCMinutes()} * * * *`, suspend: true, jobTemplate },
    });
    await scene.patch(CronJob, 'report', { status: { lastScheduleTime: toTime(dueMs - 500 * 3_600_000) } }, 'status');
    await scene.patch(CronJob, 'report', { spec: { suspend: false } });
    const { status } = await scene.until(CronJob, 'report', (each) => each.status.lastSuccessfulTime);
    expect(status).toEqual({ lastScheduleTime: toTime(dueMs), lastSuccessfulTime: expect.any(String) });
    expect((await scene.list(Job)).map(nameOf)).toEqual([`report-${dueMs / 60_000}`]);
  });
});
