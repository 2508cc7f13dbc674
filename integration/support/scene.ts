// A namespace for each test, and short ways to write workloads.
import { pino } from 'pino';
import type { Draft, Kind, KubeObject } from '#api/kind';
import { Event, Namespace, Pod, ServiceAccount } from '#api/kinds';
import { isPodActive, isPodReady } from '#api/pod-state';
import type { PodSpec, PodTemplateSpec } from '#api/types';
import type { Cache } from '#client/cache';
import { inform } from '#client/informers';
import { systemClock } from '#process/clock';
import type { Cluster } from './cluster.ts';
import { until } from './until.ts';

/** Annotations that steer simulated containers. */
export const EXIT_CODE = 'simulated.pinnace.dev/exit-code';
export const EXIT_AFTER = 'simulated.pinnace.dev/exit-after';
export const READY = 'simulated.pinnace.dev/ready';
export const STOP_AFTER = 'simulated.pinnace.dev/stop-after';

type Annotations = Record<string, string>;

export const template = (app: string, spec: Partial<PodSpec> = {}, annotations?: Annotations): PodTemplateSpec => ({
  metadata: { labels: { app }, annotations },
  spec: { containers: [{ name: 'main', image: 'app:1' }], ...spec },
});

/** The selector and template of a workload. */
export const podsOf = (
  app: string,
  spec?: Partial<PodSpec>,
  annotations?: Annotations,
): { selector: { matchLabels: Annotations }; template: PodTemplateSpec } => ({
  selector: { matchLabels: { app } },
  template: template(app, spec, annotations),
});

export const nameOf = ({ metadata }: KubeObject): string => metadata.name;
export const isServing = (pod: Pod): boolean => isPodActive(pod) && isPodReady(pod);

/** One test's namespace. For a kind outside namespaces it is ignored. */
export class Scene {
  readonly cluster: Cluster;
  readonly namespace: string;

  private constructor(cluster: Cluster, namespace: string) {
    this.cluster = cluster;
    this.namespace = namespace;
  }

  static async open(cluster: Cluster): Promise<Scene> {
    const scene = new Scene(
      cluster,
      nameOf(await cluster.client.create(Namespace, { metadata: { generateName: 'test-' }, spec: {} })),
    );
    await scene.until(ServiceAccount, 'default');
    return scene;
  }

  kubectl(...args: string[]): Promise<string> {
    return this.cluster.kubectl('--namespace', this.namespace, ...args);
  }

  create<T extends KubeObject>(kind: Kind<T>, name: string, body: NoInfer<Partial<Draft<T>>> = {}): Promise<T> {
    return this.cluster.client.create(kind, {
      ...body,
      metadata: { ...body.metadata, ...this.#ref(kind, name) },
    } as Draft<T>);
  }

  find<T extends KubeObject>(kind: Kind<T>, name: string): Promise<T | undefined> {
    return this.cluster.client.find(kind, this.#ref(kind, name));
  }

  async list<T extends KubeObject>(kind: Kind<T>, labelSelector?: string): Promise<T[]> {
    return (await this.cluster.client.list(kind, { namespace: this.#ref(kind, '').namespace, labelSelector })).items;
  }

  patch<T extends KubeObject>(kind: Kind<T>, name: string, patch: object, subresource?: string): Promise<T> {
    return this.cluster.client.patch(kind, this.#ref(kind, name), patch, { subresource });
  }

  annotate(podName: string, annotations: Annotations): Promise<Pod> {
    return this.patch(Pod, podName, { metadata: { annotations } });
  }

  delete(kind: Kind, name: string, propagationPolicy: string = 'Background'): Promise<void> {
    return this.cluster.client.delete(kind, this.#ref(kind, name), { propagationPolicy });
  }

  /** Waits for the object to exist and to pass the test. */
  until<T extends KubeObject>(kind: Kind<T>, name: string, test: (object: T) => unknown = () => true): Promise<T> {
    return until(`${kind.kind} ${name}: ${String(test)}`, async () => {
      const object = await this.find(kind, name);
      if (object && test(object)) return object;
      throw new Error(
        `it is ${JSON.stringify({ ...object, metadata: { ...object?.metadata, managedFields: undefined } })}`,
      );
    });
  }

  async untilGone(kind: Kind, name: string): Promise<void> {
    await until(`${kind.kind} ${name} to go`, async () => !(await this.find(kind, name)));
  }

  /** Waits until there are exactly this many pods, all of which pass the test. */
  untilPods(count: number, test: (pod: Pod) => unknown = isServing, labelSelector?: string): Promise<Pod[]> {
    return until(`${count} pods: ${String(test)}`, async () => {
      const pods = await this.list(Pod, labelSelector);
      if (pods.length === count && pods.every(test)) return pods;
      throw new Error(
        `there are ${pods.map((pod) => `${nameOf(pod)} on ${pod.spec.nodeName}: ${pod.status.phase}`).join(', ')}`,
      );
    });
  }

  untilEvent(reason: string): Promise<Event> {
    return until(`the event ${reason}`, async () => (await this.list(Event)).find((event) => event.reason === reason));
  }

  /** Follows a kind until the cluster is destroyed or `signal` aborts, so that a test can check every state on the way. */
  async follow<T extends KubeObject>(kind: Kind<T>, signal: AbortSignal): Promise<Cache<T>> {
    const context = { client: this.cluster.client, clock: systemClock, log: pino({ enabled: false }), signal };
    const cache = inform(context, kind, { namespace: this.#ref(kind, '').namespace });
    await cache.synced;
    return cache;
  }

  #ref({ namespaced }: Kind, name: string): { namespace?: string; name: string } {
    return { namespace: namespaced ? this.namespace : undefined, name };
  }
}
