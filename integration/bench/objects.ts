// The objects that the rows send.
import type { Deployment, Node, Pod } from '#api/types';
import { HELLO_IMAGE } from '#lab/images/builtin';
import { until } from '../support/until.ts';
import { type Client, request } from './client/client.ts';
import { expectCount, times } from './row.ts';

export const PODS = '/api/v1/namespaces/default/pods';
export const DEPLOYMENTS = '/apis/apps/v1/namespaces/default/deployments';
export const NODES = '/api/v1/nodes';

const ZONES = 10;

export const smallPodSpec = {
  containers: [{ name: 'app', image: HELLO_IMAGE, resources: { requests: { cpu: '10m', memory: '8Mi' } } }],
};

/** About 3 KB once stored. No scheduler takes it, so that a row about the apiserver measures no later writes. */
export const typicalPod = (name: string): object => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, labels: { app: 'shop', tier: 'web' }, annotations: { 'example.com/owner': 'storefront' } },
  spec: {
    schedulerName: 'nobody',
    containers: [
      {
        name: 'app',
        image: 'example.com/shop/web:1.4.2',
        ports: [{ name: 'http', containerPort: 8080 }],
        env: times(5, (index) => ({ name: `SETTING_${index}`, value: `value-${index}` })),
        resources: { requests: { cpu: '100m', memory: '64Mi' }, limits: { memory: '128Mi' } },
        readinessProbe: { httpGet: { path: '/ready', port: 'http' } },
      },
    ],
  },
});

export const podCreations = (prefix: string, count: number, path: string = PODS): Buffer[] =>
  times(count, (index) => request('POST', path, typicalPod(`${prefix}-${index}`)));

export const createPods = (client: Client, count: number): Promise<number> =>
  client.load(podCreations('pod', count), 201);

export const deployment = (name: string, replicas: number, podSpec: object = smallPodSpec): object => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name },
  spec: {
    replicas,
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: podSpec },
  },
});

/** Creates a Deployment, and resolves when all its pods are Ready. */
export async function rollOut(client: Client, name: string, replicas: number): Promise<void> {
  const path = `${DEPLOYMENTS}?fieldSelector=metadata.name%3D${name}`;
  const rollout = await client.watch<Deployment>(path, ({ status }) => status?.readyReplicas === replicas);
  await client.call('POST', DEPLOYMENTS, deployment(name, replicas));
  await rollout.done;
}

export const isReady = ({ status }: Pod): boolean =>
  status?.conditions?.some((condition) => condition.type === 'Ready' && condition.status === 'True') ?? false;

/** Nodes `node-1`… that are Ready and have no kubelet. Both clusters believe in such a node for 50 s. */
export async function createNodes(client: Client, count: number): Promise<void> {
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const capacity = { cpu: '32', memory: '128Gi', pods: '110' };
  const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: now, lastTransitionTime: now }];
  const node = (name: string, zone: string): object => ({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'kubernetes.io/hostname': name, 'topology.kubernetes.io/zone': zone } },
    status: { capacity, allocatable: capacity, conditions },
  });
  await client.load(
    times(count, (index) => request('POST', NODES, node(`node-${index + 1}`, `zone-${index % ZONES}`))),
    201,
  );
  const untainted = async (): Promise<boolean> => {
    const nodes = await client.list<Node>(NODES);
    expectCount('nodes without a taint', nodes.filter(({ spec }) => !spec?.taints?.length).length, count);
    return true;
  };
  await until('the nodes to take pods', untainted, 45_000);
}
