import { parseAllDocuments } from 'yaml';
import { selects } from '#api/label-selector';
import { isPodActive, isPodReady } from '#api/pod-state';
import type { APIResourceList, LabelSelector, Pod } from '#api/types';
import { type Clock, sleep } from '#process/clock';
import { UserError } from '#process/errors';
import type { AdminApi } from '../supervisor/admin-api.ts';
import type { Manifest } from './scenario.ts';

const LOOK_INTERVAL_MS = 50;

interface Written {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
}

/** The fields that the kinds which keep pods running have in common. */
interface Workload extends Written {
  readonly spec: { readonly replicas?: number; readonly selector?: LabelSelector };
}

const WORKLOAD_KINDS = ['Pod', 'Deployment', 'ReplicaSet', 'ReplicationController', 'StatefulSet', 'DaemonSet'];

export interface Readiness {
  readonly readyPods: number;
  /** One phrase for each workload that is short of Ready pods. */
  readonly shortfalls: string[];
}

export function parseManifest({ file, text }: Manifest): Written[] {
  return parseAllDocuments(text, { version: '1.1', customTags: withoutTimestamps }).flatMap((document) => {
    const [error] = document.errors;
    if (error) throw new UserError(`${file}: ${error.message.split('\n')[0]}`);
    const object = document.toJS() as Partial<Written> | null;
    if (object === null) return [];
    if (object.apiVersion && object.kind && object.metadata?.name) return object as Written;
    throw new UserError(`${file}: every object needs an apiVersion, a kind and a metadata.name`);
  });
}

/** Kubernetes reads YAML 1.1, but leaves what looks like a date as text. */
function withoutTimestamps<T>(tags: T[]): T[] {
  return tags.filter((tag) => (tag as { tag?: string }).tag !== 'tag:yaml.org,2002:timestamp');
}

function owns({ kind, metadata, spec }: Workload, pod: Pod): boolean {
  if (pod.metadata.namespace !== metadata.namespace) return false;
  if (kind === 'Pod') return pod.metadata.name === metadata.name;
  const selector = kind === 'ReplicationController' ? ({ matchLabels: spec.selector } as LabelSelector) : spec.selector;
  return selects(selector, pod.metadata.labels);
}

/** For its first seconds the API still calls a dead node's pods Ready, so the pods of `lostNodes` do not count. */
export function judgeReadiness(workloads: Workload[], pods: Pod[], lostNodes: ReadonlySet<string>): Readiness {
  const counts = workloads.map((workload) => {
    const own = pods.filter((pod) => isPodActive(pod) && owns(workload, pod));
    const live = own.filter((pod) => !lostNodes.has(pod.spec.nodeName ?? ''));
    const wanted = workload.kind === 'DaemonSet' ? Math.max(1, live.length) : (workload.spec.replicas ?? 1);
    return { name: `${workload.kind}/${workload.metadata.name}`, ready: live.filter(isPodReady).length, wanted };
  });
  return {
    readyPods: counts.reduce((sum, { ready }) => sum + ready, 0),
    shortfalls: counts
      .filter(({ ready, wanted }) => ready < wanted)
      .map(({ name, ready, wanted }) => `${name} has ${ready} of ${wanted} pods Ready`),
  };
}

/** Applies manifests, and tells whether the workloads among them are whole. */
export class Workloads {
  readonly #api: AdminApi;
  readonly #clock: Clock;
  readonly #paths: string[] = [];
  lostNodes: ReadonlySet<string> = new Set();

  constructor(api: AdminApi, clock: Clock) {
    this.#api = api;
    this.#clock = clock;
  }

  async apply(manifests: readonly Manifest[]): Promise<void> {
    for (const object of manifests.flatMap(parseManifest)) {
      const path = await this.#pathOf(object);
      const query = '?fieldManager=pinnace&force=true';
      await this.#api.read('PATCH', path + query, object, 'application/apply-patch+yaml');
      if (WORKLOAD_KINDS.includes(object.kind)) this.#paths.push(path);
    }
  }

  /** It rejects while the API does not answer. */
  async look(): Promise<Readiness> {
    const workloads = await Promise.all(this.#paths.map((path) => this.#api.read<Workload>('GET', path)));
    const namespaces = [...new Set(workloads.map(({ metadata }) => metadata.namespace))];
    const lists = await Promise.all(
      namespaces.map((name) => this.#api.read<{ items: Pod[] }>('GET', `/api/v1/namespaces/${name}/pods`)),
    );
    const pods = lists.flatMap(({ items }) => items);
    return judgeReadiness(workloads, pods, this.lostNodes);
  }

  /** Gives what was still short at the deadline, which is on the monotonic clock. */
  async awaitReady(deadlineMs: number, signal: AbortSignal): Promise<string[]> {
    let shortfalls = ['the time had passed before the first look'];
    while (this.#clock.monotonicMs() < deadlineMs) {
      signal.throwIfAborted();
      const found = await this.look().catch(() => ({ shortfalls: ['the API does not answer'] }));
      if (this.#clock.monotonicMs() > deadlineMs) break;
      ({ shortfalls } = found);
      if (shortfalls.length === 0) break;
      await sleep(this.#clock, LOOK_INTERVAL_MS, signal);
    }
    return shortfalls;
  }

  async #pathOf({ apiVersion, kind, metadata }: Written): Promise<string> {
    const base = `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}`;
    const { resources } = await this.#api.read<APIResourceList>('GET', base);
    const resource = resources.find((one) => one.kind === kind && !one.name.includes('/'));
    if (!resource) throw new UserError(`the cluster serves no ${kind} in ${apiVersion}`);
    const scope = resource.namespaced ? `/namespaces/${encodeURIComponent(metadata.namespace ?? 'default')}` : '';
    return `${base}${scope}/${resource.name}/${encodeURIComponent(metadata.name)}`;
  }
}
