import { findCondition } from '#api/conditions';
import { Node, Pod } from '#api/kinds';
import { controllerOf, isDeleting, keyOf } from '#api/meta';
import { tolerates } from '#api/taints';
import { toTime } from '#api/time';
import type { Taint } from '#api/types';
import { normal, type Plan, remove, soonest, type Write } from '#client/plan';
import { type Controller, planEach } from '../controller.ts';
import { byNodeName } from '../indexes.ts';
import { setPodCondition } from '../workloads/pods.ts';

const EVICTED = 'DeletionByTaintManager';

const evictingTaints = (node: Node | undefined): Taint[] =>
  node?.spec.taints?.filter(({ effect }) => effect === 'NoExecute') ?? [];

/** How long the pod may stay under the taint. The first toleration that fits decides, and defaults come last. */
export function toleratedMs({ spec }: Pod, taint: Taint): number {
  const toleration = spec.tolerations?.find((each) => tolerates(each, taint));
  return toleration ? Math.max(0, (toleration.tolerationSeconds ?? Infinity) * 1000) : 0;
}

/** The condition comes first, because it tells a Job that the pod was not at fault. */
function evict(pod: Pod, taint: Taint, nowMs: number): Write {
  const disruption = findCondition(pod.status.conditions, 'DisruptionTarget');
  if (disruption?.status !== 'True') {
    const why = { reason: EVICTED, message: 'Taint manager: deleting due to NoExecute taint' };
    return setPodCondition(pod, {
      type: 'DisruptionTarget',
      status: 'True',
      lastTransitionTime: toTime(nowMs),
      ...why,
    });
  }
  const owner = controllerOf(pod);
  const details = owner && { owner: `${owner.kind}/${pod.metadata.namespace}/${owner.name}` };
  return remove(Pod, pod, {
    event: () => ({ ...normal('TaintManagerEviction', `Marking for deletion Pod ${keyOf(pod.metadata)}`), about: pod }),
    happening: {
      what: 'pod-evicted',
      message: `it does not tolerate its node's taint ${taint.key} any longer`,
      details,
    },
  });
}

export interface EvictionView {
  readonly node: Node;
  readonly pods: readonly Pod[];
  /** How long this controller has seen the pod under the taint, by its own monotonic clock. */
  readonly enduredMs: (pod: Pod, taint: Taint) => number;
  readonly nowMs: number;
}

export function planEvictions({ node, pods, enduredMs, nowMs }: EvictionView): Plan<Node> {
  const stays = pods
    .filter((pod) => !isDeleting(pod))
    .map((pod) =>
      evictingTaints(node).map((taint) => ({ pod, taint, leftMs: toleratedMs(pod, taint) - enduredMs(pod, taint) })),
    );
  const over = stays.flatMap((ofPod) => ofPod.find(({ leftMs }) => leftMs <= 0) ?? []);
  return {
    writes: over.map(({ pod, taint }) => evict(pod, taint, nowMs)),
    wakeAtMs: nowMs + soonest(stays.flat().map(({ leftMs }) => (leftMs > 0 ? leftMs : undefined))),
    onlyIfCurrent: over.length > 0,
  };
}

export const taintEvictionController: Controller = {
  name: 'taint-eviction-controller',
  wire(context) {
    const { informers, clock } = context;
    const [nodes, pods] = [informers.of(Node), informers.of(Pod)];
    /** By node, and then by pod and taint. Each look keeps only what it asks for, so a taint that lifts is forgotten. */
    const firstSeenMs = new Map<string, Map<string, number>>();
    nodes.onChange((now, before) => {
      if (before && evictingTaints(now).length === 0) firstSeenMs.delete(before.metadata.name);
    });

    return planEach(context, Node, (node, nowMs) => {
      if (evictingTaints(node).length === 0) return {};
      const { name } = node.metadata;
      const [earlier, kept] = [firstSeenMs.get(name), new Map<string, number>()];
      firstSeenMs.set(name, kept);
      function enduredMs(pod: Pod, taint: Taint): number {
        const key = `${pod.metadata.uid}/${taint.key}`;
        const sinceMs = earlier?.get(key) ?? clock.monotonicMs();
        kept.set(key, sinceMs);
        return clock.monotonicMs() - sinceMs;
      }
      return planEvictions({ node, pods: pods.index(byNodeName)(name), enduredMs, nowMs });
    }).watch(pods, (pod) => byNodeName(pod).filter((name) => evictingTaints(nodes.get(name)).length > 0));
  },
};
