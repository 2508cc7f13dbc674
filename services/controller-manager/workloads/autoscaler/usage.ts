// From what pods use to how many of them there should be.
import { isDeleting, lookUp } from '#api/meta';
import type { PodMetrics } from '#api/metrics';
import { isSidecar } from '#api/pod-resources';
import { isPodFinished, isPodReady } from '#api/pod-state';
import { canonicalQuantity, toMillis } from '#api/quantity';
import type { MetricSpec, MetricStatus, Pod } from '#api/types';
import { sum } from '../../numbers.ts';

export interface Load {
  readonly replicas: number;
  readonly pods: readonly Pod[];
  /** By the pod's name. */
  readonly usage: ReadonlyMap<string, PodMetrics>;
  /** How far from its target a metric may be, as a fraction, before that counts. */
  readonly tolerance: { readonly up: number; readonly down: number };
}

export type Proposal =
  | { readonly replicas: number; readonly basis: string; readonly status: MetricStatus }
  | { readonly failure: string };

interface Sample {
  /** In thousandths. Undefined when the pod has not been measured. */
  readonly used: number | undefined;
  readonly requested: number;
  /** What the pod would use at the target. */
  readonly aim: number;
  /** A pod that is starting burns CPU that says nothing about the load. */
  readonly isStarting: boolean;
}

/** Pods without a trustworthy measurement are assumed to use whatever argues against the change. */
function replicasFor({ replicas, tolerance }: Load, samples: readonly Sample[], measured: readonly Sample[]): number {
  const ratioOf = (some: readonly Sample[]): number => sum(some, ({ used }) => used) / sum(some, ({ aim }) => aim);
  const isUp = ratioOf(measured) > 1;
  const assumed = samples
    .filter((sample) => !measured.includes(sample) && (isUp || !sample.isStarting))
    .map((sample) => ({ ...sample, used: isUp ? 0 : Math.max(sample.aim, sample.requested) }));
  const all = [...measured, ...assumed];
  const ratio = ratioOf(all);
  const wanted = Math.ceil(Number((ratio * all.length).toFixed(6)));
  if (isUp) return ratio > 1 + tolerance.up ? Math.max(replicas, wanted) : replicas;
  return ratio < 1 - tolerance.down ? Math.min(replicas, wanted) : replicas;
}

export function propose({ type, resource, containerResource }: MetricSpec, load: Load): Proposal {
  const source = resource ?? containerResource;
  if (!source) return { failure: `metrics of type ${type} are not served` };
  const { name, target } = source;
  const isMeant = (container: { name: string }): boolean =>
    (containerResource?.container ?? container.name) === container.name;
  const requestsOf = ({ spec }: Pod): (string | undefined)[] =>
    [...spec.containers, ...(spec.initContainers ?? []).filter(isSidecar)]
      .filter(isMeant)
      .map(({ resources }) => lookUp(resources?.requests, name));

  const pods = load.pods.filter((pod) => !isDeleting(pod) && !isPodFinished(pod));
  const percent = target.averageUtilization;
  const unsized = percent && pods.find((pod) => requestsOf(pod).some((request) => !toMillis(request)));
  if (unsized) return { failure: `missing request for ${name} in Pod ${unsized.metadata.name}` };

  const samples = pods.map((pod): Sample => {
    const amounts = load.usage
      .get(pod.metadata.name)
      ?.containers.filter(isMeant)
      .flatMap(({ usage }) => lookUp({ ...usage }, name) ?? []);
    const requested = percent ? sum(requestsOf(pod), toMillis) : 0;
    return {
      used: amounts?.length ? sum(amounts, toMillis) : undefined,
      requested,
      aim: percent ? (requested * percent) / 100 : toMillis(target.averageValue),
      isStarting: pod.status.phase === 'Pending' || (name === 'cpu' && !isPodReady(pod)),
    };
  });
  const measured = samples.filter(({ used, isStarting }) => used !== undefined && !isStarting);
  if (measured.length === 0) return { failure: `did not receive ${name} metrics for any ready pod` };

  const used = sum(measured, (sample) => sample.used);
  const current = {
    averageValue: canonicalQuantity(`${BigInt(Math.floor(used / measured.length))}m`),
    averageUtilization: percent && Math.floor((used * 100) / sum(measured, ({ requested }) => requested)),
  };
  return {
    replicas: replicasFor(load, samples, measured),
    basis: `${name} resource${percent ? ' utilization (percentage of request)' : ''}`,
    status: containerResource
      ? { type, containerResource: { name, container: containerResource.container, current } }
      : { type, resource: { name, current } },
  };
}
