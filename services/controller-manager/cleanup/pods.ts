// Pods that no kubelet will ever clear away.
import { Node, Pod } from '#api/kinds';
import { isDeleting, keyOf } from '#api/meta';
import { isPodFinished } from '#api/pod-state';
import { toTime } from '#api/time';
import { carryOut } from '#client/carry-out';
import { patch, type Plan, remove, type Write } from '#client/plan';
import { Runner } from '#client/runner';
import { type Controller, planEach, together } from '../controller.ts';
import { byNodeName } from '../indexes.ts';
import { isNodeReady } from '../nodes/lifecycle.ts';
import { TAINTS } from '../nodes/taints.ts';
import { oldestFirst } from '../ordering.ts';

/** A pod may name a node that has yet to register. */
const UNKNOWN_NODE_GRACE_MS = 40_000;

/** First the pod is marked as failed, which a Job waits for, and in the next plan it is removed. */
function bury(pod: Pod, why: string, nowMs: number): Write[] {
  if (!isPodFinished(pod)) {
    const disrupted = { type: 'DisruptionTarget', status: 'True', reason: 'DeletionByPodGC', message: `PodGC: ${why}` };
    const conditions = isDeleting(pod) ? undefined : [{ ...disrupted, lastTransitionTime: toTime(nowMs) }];
    return [patch(Pod, pod, { status: { phase: 'Failed', conditions } })];
  }
  if (pod.metadata.deletionGracePeriodSeconds === 0) return [];
  return [remove(Pod, pod, { happening: { what: 'pod-removed', message: why } }, { gracePeriodSeconds: 0 })];
}

/**
 * Removing a pod frees its name, and a StatefulSet then runs it elsewhere, so this needs proof that the node is off.
 * The Node is read again after the pods were seen to be deleted. If it still shows the boot that is over, any later boot
 * has yet to register, will see the deletions, and so will not start these pods.
 */
export function planFencing(node: Node, isOff: boolean, pods: readonly Pod[], nowMs: number): Plan<Node> {
  const vouched = isOff || (node.spec.taints ?? []).some(({ key }) => key === TAINTS.outOfService);
  if (!vouched || isNodeReady(node)) return {};
  const writes = pods.filter(isDeleting).flatMap((pod) => bury(pod, 'its node is known to be off', nowMs));
  return { writes, onlyIfCurrent: writes.length > 0 };
}

const fencing: Controller['wire'] = (context) => {
  const pods = context.informers.of(Pod);
  return planEach(context, Node, (node, nowMs) =>
    planFencing(node, context.cloud.isOff(node), pods.index(byNodeName)(node.metadata.name), nowMs),
  ).watch(pods, (pod) => (isDeleting(pod) ? byNodeName(pod) : []));
};

/** Pods whose node does not exist, and deleted pods that never had one. */
const homeless: Controller['wire'] = (context) => {
  const { informers, name } = context;
  const [nodes, pods] = [informers.of(Node), informers.of(Pod)];
  /** Pods whose node was seen to be deleted need no grace. */
  const bereft = new Set<string>();
  const isHomeless = ({ spec, metadata }: Pod): boolean =>
    spec.nodeName ? !nodes.get(spec.nodeName) : isDeleting({ metadata });

  const runner = new Runner(context, {
    name,
    async reconcile(key, attempt) {
      const pod = pods.get(key);
      if (!pod || !isHomeless(pod)) return void bereft.delete(key);
      const { nodeName } = pod.spec;
      const dueMs = Date.parse(pod.metadata.creationTimestamp) + UNKNOWN_NODE_GRACE_MS;
      if (nodeName && !bereft.has(key) && attempt.nowMs < dueMs) return attempt.wakeAt(dueMs);
      if (nodeName && (await attempt.client.find(Node, { name: nodeName }))) return;
      const writes = bury(
        pod,
        nodeName ? 'node no longer exists' : 'it was deleted before it had a node',
        attempt.nowMs,
      );
      await carryOut(context, attempt, Pod, pod, { writes });
    },
  }).watch(pods, (pod) => (isHomeless(pod) ? [keyOf(pod.metadata)] : []));
  nodes.onChange((now, before) => {
    if (now || !before) return;
    for (const { metadata } of pods.index(byNodeName)(before.metadata.name)) {
      bereft.add(keyOf(metadata));
      runner.mark(keyOf(metadata));
    }
  });
  return runner;
};

const finishedPods = (pod: Pod): string[] => (isPodFinished(pod) && !isDeleting(pod) ? ['finished'] : []);

/** The oldest finished pods, once there are more than the threshold. */
const surplus: Controller['wire'] = (context) => {
  const pods = context.informers.of(Pod);
  const threshold = context.flags['terminated-pod-gc-threshold'] || Infinity;
  return new Runner(context, {
    name: context.name,
    async reconcile(key, { client }) {
      const finished = pods.index(finishedPods)(key);
      if (finished.length <= threshold) return;
      const oldest = oldestFirst(finished).slice(0, finished.length - threshold);
      await Promise.all(oldest.map(({ metadata }) => client.delete(Pod, metadata, { gracePeriodSeconds: 0 })));
    },
  }).watch(pods, (pod) => (pods.size > threshold ? finishedPods(pod) : []));
};

export const podGarbageCollector = together('pod-garbage-collector-controller', fencing, homeless, surplus);
