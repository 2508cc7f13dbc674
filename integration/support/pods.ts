// Pods for the kubelet's tests. They name their node, so no scheduler is needed.
import { Event, Pod } from '#api/kinds';
import { isPodReady } from '#api/pod-state';
import type { Container, ContainerStatus, ObjectMeta, PodSpec } from '#api/types';
import { HELLO_IMAGE } from '#lab/images/builtin';
import type { Cluster } from './cluster.ts';
import { until } from './until.ts';

/** What the kubelet's tests do without. */
export const NODES_ONLY = ['--without', 'scheduler,kube-proxy,nats'];

export const IDLE = 'trap "exit 0" TERM; sleep 3600 & wait';

/** A container that runs a shell script. */
export const shell = (script: string, rest: Partial<Container> = {}): Container => ({
  name: 'app',
  image: HELLO_IMAGE,
  command: ['sh', '-c', script],
  ...rest,
});

export const appStatus = (pod: Pod): ContainerStatus | undefined => pod.status.containerStatuses?.[0];

export class TestPods {
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** On node-1, which it does not leave whatever befalls the node. Unless `spec` says otherwise, it serves its name on port 8080. */
  create(name: string, spec: Partial<PodSpec> = {}, metadata: ObjectMeta = {}): Promise<Pod> {
    const defaults = {
      nodeName: 'node-1',
      tolerations: [{ operator: 'Exists' as const }],
      containers: [{ name: 'app', image: HELLO_IMAGE }],
    };
    return this.#cluster.client.create(Pod, {
      metadata: { namespace: 'default', name, ...metadata },
      spec: { ...defaults, ...spec },
    });
  }

  find(name: string): Promise<Pod | undefined> {
    return this.#cluster.client.find(Pod, { namespace: 'default', name });
  }

  /** Resolves to the pod once `holds` does. */
  when(name: string, holds: (pod: Pod) => unknown): Promise<Pod> {
    return until(`the pod ${name} to satisfy ${String(holds)}`, async () => {
      const pod = await this.find(name);
      if (!pod || !holds(pod)) throw new Error(`its status is ${JSON.stringify(pod?.status)}`);
      return pod;
    });
  }

  async ready(name: string, spec?: Partial<PodSpec>, metadata?: ObjectMeta): Promise<Pod> {
    await this.create(name, spec, metadata);
    return this.when(name, isPodReady);
  }

  /** Runs a pod once, and resolves to what its container `app` printed. */
  async output(name: string, spec: Partial<PodSpec>, metadata?: ObjectMeta): Promise<string> {
    await this.create(name, { restartPolicy: 'Never', ...spec }, metadata);
    await this.when(name, ({ status }) => status.phase === 'Succeeded' || status.phase === 'Failed');
    return this.log(name);
  }

  async log(name: string, query: string = 'container=app'): Promise<string> {
    return (await this.#cluster.request('GET', `/api/v1/namespaces/default/pods/${name}/log?${query}`)).text;
  }

  waitingFor(name: string, reason: string): Promise<Pod> {
    return this.when(name, (pod) => appStatus(pod)?.state?.waiting?.reason === reason);
  }

  async remove(name: string): Promise<void> {
    await this.#cluster.client.delete(Pod, { namespace: 'default', name });
    await until(`the pod ${name} to be gone`, async () => (await this.find(name)) === undefined);
  }

  /** Resolves to the message of an event about the object. */
  event(name: string, reason: string): Promise<string> {
    const fieldSelector = `involvedObject.name=${name},reason=${reason}`;
    return until(
      `a ${reason} event about ${name}`,
      async () => (await this.#cluster.client.list(Event, { fieldSelector })).items.at(-1)?.message,
    );
  }

  sh(name: string, script: string): Promise<string> {
    return this.#cluster.kubectl('exec', name, '-c', 'app', '--', 'sh', '-c', script);
  }

  onNode(script: string, node: string = 'node-1'): Promise<string> {
    return this.#cluster.pinnace('node', 'exec', node, '--', 'sh', '-c', script);
  }
}
