import { ConfigMap, Deployment, Job, Pod, Service } from '#api/kinds';
import { isPodReady } from '#api/pod-state';
import { HELLO_IMAGE } from '#lab/images/builtin';
import type { Cluster } from '../../support/cluster.ts';
import { fetchText } from '../../support/machine.ts';
import { shell } from '../../support/pods.ts';
import { until } from '../../support/until.ts';
import { NODE_NAMES } from '../soak.ts';

export const PODS_PER_ROUND = 2;
const STEP_LIMIT_MS = 120_000;
const namespace = 'default';

type NodeSelector = Record<string, string>;

/** A probed pod with a mounted ConfigMap is deployed, reached through a Service of its own, read and deleted. */
async function serveOnce({ client, request }: Cluster, name: string, nodeSelector: NodeSelector): Promise<void> {
  const metadata = { namespace, name };
  const labels = { app: name };
  const container = {
    name: 'app',
    image: HELLO_IMAGE,
    readinessProbe: { httpGet: { path: '/', port: 8080 }, periodSeconds: 1 },
    volumeMounts: [{ name: 'settings', mountPath: '/settings' }],
  };
  const spec = { nodeSelector, containers: [container], volumes: [{ name: 'settings', configMap: { name } }] };
  await client.create(ConfigMap, { metadata, data: { name } });
  await client.create(Deployment, {
    metadata,
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  const service = await client.create(Service, {
    metadata,
    spec: { type: 'NodePort', selector: labels, ports: [{ port: 8080 }] },
  });
  const pods = async (): Promise<Pod[]> => (await client.list(Pod, { namespace, labelSelector: `app=${name}` })).items;
  const pod = await until(`${name} to be Ready`, async () => (await pods()).find(isPodReady), STEP_LIMIT_MS);
  const url = `http://${pod.status.hostIP}:${service.spec.ports?.[0]?.nodePort}`;
  await until(`${name} to answer`, async () => (await fetchText(url)) === pod.metadata.name, STEP_LIMIT_MS);
  const log = `/api/v1/namespaces/${namespace}/pods/${pod.metadata.name}/log`;
  await until(`the log of ${name}`, async () => (await request('GET', log)).text.includes('listens'), STEP_LIMIT_MS);
  for (const kind of [Deployment, Service, ConfigMap]) await client.delete(kind, metadata);
  await until(`the pod of ${name} to be gone`, async () => (await pods()).length === 0, STEP_LIMIT_MS);
}

/** A Job runs to its end, and its time to live clears it away. */
async function workOnce({ client }: Cluster, name: string, nodeSelector: NodeSelector): Promise<void> {
  const metadata = { namespace, name };
  const template = { spec: { nodeSelector, restartPolicy: 'Never' as const, containers: [shell('echo done')] } };
  await client.create(Job, { metadata, spec: { ttlSecondsAfterFinished: 0, template } });
  await until(`the Job ${name} to be gone`, async () => !(await client.find(Job, metadata)), STEP_LIMIT_MS);
}

/** The nodes take turns. Left to itself, the scheduler would seldom use the last of three that are nearly empty. */
const inTurn = (turn: number): NodeSelector => ({
  'kubernetes.io/hostname': NODE_NAMES[turn % NODE_NAMES.length] ?? '',
});

/** Every name is new, so that whatever is kept by name would pile up. */
export async function churnRound(cluster: Cluster, round: number): Promise<void> {
  await Promise.all([
    serveOnce(cluster, `web-${round}`, inTurn(round)),
    workOnce(cluster, `job-${round}`, inTurn(round + 1)),
  ]);
}
