import { sameJson } from '#api/equal';
import type { Draft } from '#api/kind';
import { DaemonSet, Node, type Pod } from '#api/kinds';
import { isDeleting, keyOf } from '#api/meta';
import { podSelectsNode } from '#api/node-selector';
import { isPodActive, isPodFinished, isPodReady } from '#api/pod-state';
import { blockingTaint } from '#api/taints';
import type { DaemonSetStatus, Toleration } from '#api/types';
import { type Plan, soonest, type Write } from '#client/plan';
import type { Controller } from '../controller.ts';
import { TAINTS } from '../nodes/taints.ts';
import { count, countOrShare, unlessZero } from '../numbers.ts';
import { groupBy, oldestFirst } from '../ordering.ts';
import { planEachVersioned, REVISION_LABEL, revisionLabelOf } from './history.ts';
import { Availability, createPod, deletePod, podFromTemplate, replaceableAtMs, withLabels } from './pods.ts';

export interface DaemonSetView {
  readonly set: DaemonSet;
  readonly pods: readonly Pod[];
  readonly nodes: readonly Node[];
  /** Of the present template. */
  readonly hash: string;
  readonly nowMs: number;
}

/** One node, with the set's pods on it. */
interface Post {
  readonly name: string;
  readonly wantsPod: boolean;
  /** A NoSchedule taint stops new pods, and lets one that is there stay. */
  readonly keepsPod: boolean;
  readonly pods: readonly Pod[];
  /** The oldest active pods with the present template and with an earlier one. */
  readonly fresh: Pod | undefined;
  readonly stale: Pod | undefined;
}

/** A daemon belongs to its node, so it stays through the node's troubles. */
function daemonPod({ set, hash }: DaemonSetView): Draft<Pod> {
  const { metadata, spec } = withLabels(podFromTemplate(DaemonSet, set, set.spec.template), { [REVISION_LABEL]: hash });
  const { notReady, unreachable, diskPressure, memoryPressure, pidPressure, unschedulable, networkUnavailable } =
    TAINTS;
  const troubles = [
    diskPressure,
    memoryPressure,
    pidPressure,
    unschedulable,
    ...(spec.hostNetwork ? [networkUnavailable] : []),
  ];
  const added: Toleration[] = [
    ...[notReady, unreachable].map((key) => ({ key, operator: 'Exists', effect: 'NoExecute' }) as const),
    ...troubles.map((key) => ({ key, operator: 'Exists', effect: 'NoSchedule' }) as const),
  ];
  const own = spec.tolerations ?? [];
  const missing = added.filter(({ key, effect }) => !own.some((each) => each.key === key && each.effect === effect));
  return { metadata, spec: { ...spec, tolerations: [...own, ...missing] } };
}

/** The scheduler still places the pod, so that it checks resources and may preempt. */
function pinnedTo(nodeName: string, { metadata, spec }: Draft<Pod>): Draft<Pod> {
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In' as const, values: [nodeName] }] }];
  const nodeAffinity = {
    ...spec.affinity?.nodeAffinity,
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
  };
  return { metadata, spec: { ...spec, affinity: { ...spec.affinity, nodeAffinity } } };
}

function nodeNameOf({ spec }: Pod): string | undefined {
  const [term] = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  return spec.nodeName ?? term?.matchFields?.[0]?.values?.[0];
}

function survey({ pods, nodes, hash }: DaemonSetView, model: Draft<Pod>): Post[] {
  const podsByNode = groupBy(oldestFirst(pods), nodeNameOf);
  return nodes.map((node) => {
    const { name } = node.metadata;
    const { taints = [] } = node.spec;
    const fits = (model.spec.nodeName ?? name) === name && podSelectsNode(model, node);
    const here = podsByNode.get(name) ?? [];
    return {
      name,
      wantsPod: fits && !blockingTaint(model, taints),
      keepsPod:
        fits &&
        !blockingTaint(
          model,
          taints.filter(({ effect }) => effect === 'NoExecute'),
        ),
      pods: here,
      fresh: here.find((pod) => isPodActive(pod) && revisionLabelOf(pod) === hash),
      stale: here.find((pod) => isPodActive(pod) && revisionLabelOf(pod) !== hash),
    };
  });
}

/** Pods that are on no node which keeps them, that double another, or that have ended. */
function unwanted({ pods, nowMs }: DaemonSetView, posts: readonly Post[]): Write[] {
  const kept = new Set(posts.flatMap(({ keepsPod, fresh, stale }) => (keepsPod ? [fresh, stale] : [])));
  return pods
    .filter((pod) => !kept.has(pod) && !isDeleting(pod) && (!isPodFinished(pod) || nowMs >= replaceableAtMs(pod)))
    .map((pod) => deletePod(pod, isPodFinished(pod) ? 'it has ended' : 'its node is not to have it'));
}

/** A pod that is unavailable anyway is replaced at once. The others go within `maxUnavailable`, or `maxSurge` if that is set. */
function roll(
  { spec }: DaemonSet,
  wanting: readonly Post[],
  available: Availability,
  start: (post: Post) => Write,
): Write[] {
  const { type, rollingUpdate } = spec.updateStrategy ?? {};
  const retire = ({ stale }: Post): Write[] => (stale ? [deletePod(stale, 'its template is out of date')] : []);
  const works = (pod: Pod | undefined): boolean => pod !== undefined && available.has(pod);
  const superseded = wanting.filter(({ fresh }) => works(fresh)).flatMap(retire);
  if (type === 'OnDelete') return superseded;

  const due = wanting.filter(({ fresh, stale }) => stale && !fresh);
  const [broken, working] = [due.filter(({ stale }) => !works(stale)), due.filter(({ stale }) => works(stale))];
  const within = (limit: number, used: number): Post[] => [...broken, ...working.slice(0, Math.max(0, limit - used))];
  const maxSurge = countOrShare(rollingUpdate?.maxSurge, wanting.length, Math.ceil);
  if (maxSurge > 0) {
    const doubled = count(wanting, ({ fresh, pods }) => fresh !== undefined && pods.length > 1);
    return [...superseded, ...within(maxSurge, doubled).map(start)];
  }
  const maxUnavailable = countOrShare(rollingUpdate?.maxUnavailable, wanting.length, Math.ceil) || 1;
  const down = count(wanting, ({ fresh, stale }) => !works(fresh) && !works(stale));
  return [...superseded, ...within(maxUnavailable, down).flatMap(retire)];
}

function summarize(set: DaemonSet, posts: readonly Post[], available: Availability): DaemonSetStatus {
  const wanting = posts.filter(({ wantsPod }) => wantsPod);
  const having = (test: (pod: Pod) => boolean): number =>
    count(wanting, ({ pods }) => pods.some((pod) => isPodActive(pod) && test(pod)));
  return {
    observedGeneration: set.metadata.generation,
    desiredNumberScheduled: wanting.length,
    currentNumberScheduled: count(wanting, ({ pods }) => pods.length > 0),
    numberMisscheduled: count(posts, ({ wantsPod, pods }) => !wantsPod && pods.length > 0),
    numberReady: having(isPodReady),
    numberAvailable: unlessZero(having(available.has)),
    numberUnavailable: unlessZero(wanting.length - having(available.has)),
    updatedNumberScheduled: unlessZero(count(wanting, ({ fresh, stale }) => fresh !== undefined && !stale)),
    collisionCount: set.status.collisionCount,
    conditions: set.status.conditions,
  };
}

export function planDaemonSet(view: DaemonSetView): Plan<DaemonSet> {
  const { set, pods, nowMs } = view;
  const available = new Availability(set.spec, nowMs);
  const model = daemonPod(view);
  const posts = survey(view, model);
  const status = summarize(set, posts, available);
  if (isDeleting(set)) return { status };

  const wanting = posts.filter(({ wantsPod }) => wantsPod);
  const start = ({ name }: Post): Write => createPod(pinnedTo(name, model));
  // A pod that is still stopping holds the node's ports and files. One that has ended and been deleted does not.
  const vacant = wanting.filter((post) => post.pods.every((pod) => isPodFinished(pod) && isDeleting(pod)));
  const replacementsMs = pods.filter(isPodFinished).map(replaceableAtMs);
  return {
    writes: [...unwanted(view, posts), ...roll(set, wanting, available, start), ...vacant.map(start)],
    status,
    wakeAtMs: soonest([available.nextMs(pods), ...replacementsMs.filter((atMs) => atMs > nowMs)]),
  };
}

export const daemonSetController: Controller = {
  name: 'daemonset-controller',
  wire(context) {
    const [sets, nodes] = [context.informers.of(DaemonSet), context.informers.of(Node)];
    return planEachVersioned(context, { kind: DaemonSet }, (set, pods, { latest }, nowMs) =>
      planDaemonSet({ set, pods, nodes: nodes.list(), hash: revisionLabelOf(latest), nowMs }),
    ).watch(
      nodes,
      () => sets.list().map(({ metadata }) => keyOf(metadata)),
      (now, before) => !sameJson([now.metadata.labels, now.spec.taints], [before.metadata.labels, before.spec.taints]),
    );
  },
};
