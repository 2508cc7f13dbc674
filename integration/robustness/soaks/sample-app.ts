import { Pod } from '#api/kinds';
import { isPodActive, isPodReady } from '#api/pod-state';
import type { Cluster } from '../../support/cluster.ts';
import { until } from '../../support/until.ts';

const READY_LIMIT_MS = 120_000;

export async function sampleAppPods({ client }: Cluster): Promise<Pod[]> {
  const { items } = await client.list(Pod, { namespace: 'default', labelSelector: 'app=hello' });
  return items.filter(isPodActive);
}

/** Resolves to the sample app's pods, once `replicas` of them are Ready on nodes other than `lostNode`. */
export function untilServing(cluster: Cluster, replicas: number, lostNode?: string): Promise<Pod[]> {
  const look = async (): Promise<Pod[] | false> => {
    const pods = (await sampleAppPods(cluster)).filter((pod) => isPodReady(pod) && pod.spec.nodeName !== lostNode);
    return pods.length === replicas && pods;
  };
  return until(`${replicas} pods of the sample app to be Ready`, look, READY_LIMIT_MS);
}

export async function startSampleApp(cluster: Cluster, replicas: number): Promise<Pod[]> {
  await cluster.kubectl('apply', '-f', 'examples/hello.yaml');
  await cluster.kubectl('scale', 'deployment/hello', `--replicas=${replicas}`);
  return untilServing(cluster, replicas);
}
