// Pods that no kubelet will ever clear away.
import { Node, Pod } from '#api/kinds';
import { isDeleting, keyOf } from '#api/meta';
import { isPodFinished } from '#api/pod-state';
import { toTime } from '#api/time';
import { patch, type Plan, remove, type Write } from '#client/plan';
import { Runner } from '#client/runner';
import { type Controller, planEach, planMarked, together } from '../controller.ts';
import { byNodeName } from '../indexes.ts';
import { isNodeReady } from '../nodes/lifecycle.ts';
import { TAINTS } from '../nodes/taints.ts';
import { oldestFirst } from '../ordering.ts';
import { settleAll } from '../settle.ts';

/** A pod may name a node that has yet to register. */
const UNKNOWN_NODE_GRACE_MS = 40_000;
const MAX_REMEMBERED_NODES = 5000;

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
  const { informers, client } = context;
  const [nodes, pods] = [informers.of(Node), informers.of(Pod)];
  /** Pods on a node that was seen to be deleted need no grace. */
  const deletedNodes = new Set<string>();
  const isHomeless = (pod: Pod): boolean => (pod.spec.nodeName ? !nodes.get(pod.spec.nodeName) : isDeleting(pod));

  const runner = planMarked(context, Pod, async (pod, nowMs) => {
    const { nodeName } = pod.spec;
    if (!isHomeless(pod)) return {};
    if (!nodeName) return { writes: bury(pod, 'it was deleted before it had a node', nowMs) };
    const dueMs = Date.parse(pod.metadata.creationTimestamp) + UNKNOWN_NODE_GRACE_MS;
    if (nowMs < dueMs && !deletedNodes.has(nodeName)) return { wakeAtMs: dueMs };
    return (await client.find(Node, { name: nodeName })) ? {} : { writes: bury(pod, 'node no longer exists', nowMs) };
  }).watch(pods, (pod) => (isHomeless(pod) ? [keyOf(pod.metadata)] : []));

  nodes.onChange((now, before) => {
    if (now || !before) return;
    if (deletedNodes.size >= MAX_REMEMBERED_NODES) deletedNodes.clear();
    deletedNodes.add(before.metadata.name);
    for (const { metadata } of pods.index(byNodeName)(before.metadata.name)) runner.mark(keyOf(metadata));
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
      await settleAll(oldest.map(({ metadata }) => client.delete(Pod, metadata, { gracePeriodSeconds: 0 })));
    },
  }).watch(pods, (pod) => (pods.size > threshold ? finishedPods(pod) : []));
};

export const podGarbageCollector = together('pod-garbage-collector-controller', fencing, homeless, surplus);
