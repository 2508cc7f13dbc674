import { conditionHolds, findCondition, withCondition } from '#api/conditions';
import { sameJson } from '#api/equal';
import { Lease, Node, Pod } from '#api/kinds';
import { isPodReady } from '#api/pod-state';
import { toTime } from '#api/time';
import type { NodeStatus, Taint } from '#api/types';
import { normal, type Plan, update, type Write } from '#client/plan';
import { type Controller, planEach } from '../controller.ts';
import { byNodeName } from '../indexes.ts';
import { unlessEmpty } from '../numbers.ts';
import { setPodCondition } from '../workloads/pods.ts';
import { Liveness, type Verdict } from './liveness.ts';
import { monitorNodes } from './monitor.ts';
import { TAINTS } from './taints.ts';

const TROUBLE_TAINTS = {
  MemoryPressure: TAINTS.memoryPressure,
  DiskPressure: TAINTS.diskPressure,
  PIDPressure: TAINTS.pidPressure,
  NetworkUnavailable: TAINTS.networkUnavailable,
};
const KUBELET_CONDITIONS = ['Ready', 'MemoryPressure', 'DiskPressure', 'PIDPressure'];

/** A kubelet says NotReady while it or its runtime restarts, and its containers keep running through that. */
export const NOT_READY_GRACE_MS = 10_000;

export interface NodeView {
  readonly node: Node;
  readonly verdict: Verdict;
  readonly isOff: boolean;
  readonly pods: readonly Pod[];
  readonly isAnyNodeReady: () => boolean;
  readonly nowMs: number;
}

export const isNodeReady = ({ status }: Node): boolean => conditionHolds(status.conditions, 'Ready');

const findTaint = ({ spec }: Node, key: string, effect: Taint['effect']): Taint | undefined =>
  spec.taints?.find((taint) => taint.key === key && taint.effect === effect);

/** Whether the node should have each of the taints that this controller owns. */
function taintRules({ node, verdict, isOff, isAnyNodeReady, nowMs }: NodeView): [string, Taint['effect'], boolean][] {
  const ready = findCondition(node.status.conditions, 'Ready')?.status;
  const undecided = verdict === 'unproven' || verdict === 'silent';
  const evacuates = verdict === 'lost' || (undecided && findTaint(node, TAINTS.unreachable, 'NoExecute') !== undefined);
  const notReadySinceMs = Date.parse(findTaint(node, TAINTS.notReady, 'NoSchedule')?.timeAdded ?? toTime(nowMs));
  return [
    [
      TAINTS.notReady,
      'NoSchedule',
      ready === 'False' || (!ready && findTaint(node, TAINTS.notReady, 'NoSchedule') !== undefined),
    ],
    [
      TAINTS.notReady,
      'NoExecute',
      ready === 'False' && nowMs - notReadySinceMs >= NOT_READY_GRACE_MS && isAnyNodeReady(),
    ],
    [TAINTS.unreachable, 'NoSchedule', ready === 'Unknown'],
    [TAINTS.unreachable, 'NoExecute', ready === 'Unknown' && evacuates],
    [TAINTS.shutDown, 'NoSchedule', ready !== 'True' && isOff],
    [TAINTS.unschedulable, 'NoSchedule', node.spec.unschedulable === true],
    ...Object.entries(TROUBLE_TAINTS).map(([type, key]): [string, 'NoSchedule', boolean] => [
      key,
      'NoSchedule',
      conditionHolds(node.status.conditions, type),
    ]),
  ];
}

function retaint(view: NodeView): Write[] {
  const { node, nowMs } = view;
  let taints = node.spec.taints ?? [];
  for (const [key, effect, wanted] of taintRules(view)) {
    const present = findTaint(node, key, effect);
    if (wanted ? present?.timeAdded : !present) continue;
    taints = taints.filter((taint) => taint !== present);
    if (wanted) taints.push({ key, effect, timeAdded: toTime(nowMs) });
  }
  if (sameJson(taints, node.spec.taints ?? [])) return [];
  return [update(Node, { ...node, spec: { ...node.spec, taints: unlessEmpty(taints) } })];
}

function unknownStatus({ status }: Node, nowMs: number): NodeStatus {
  let { conditions } = status;
  for (const type of KUBELET_CONDITIONS) {
    const last = findCondition(conditions, type);
    const why = last
      ? { reason: 'NodeStatusUnknown', message: 'Kubelet stopped posting node status.' }
      : { reason: 'NodeStatusNeverUpdated', message: 'Kubelet never posted node status.' };
    conditions = withCondition(conditions, { ...last, type, status: 'Unknown', ...why }, nowMs);
  }
  return { ...status, conditions };
}

/** Each step follows from the state that the last one left, so a successor can finish what was begun. */
export function planNode(view: NodeView): Plan<Node> {
  const { node, verdict, pods, nowMs } = view;
  const ready = findCondition(node.status.conditions, 'Ready')?.status;
  if (verdict !== 'alive' && verdict !== 'unproven' && ready !== 'Unknown') {
    const events = [normal('NodeNotReady', `Node ${node.metadata.name} status is now: NodeNotReady`)];
    return { status: unknownStatus(node, nowMs), events };
  }
  const unready = { type: 'Ready', status: 'False', reason: 'NodeNotReady', lastTransitionTime: toTime(nowMs) };
  const serving = verdict === 'lost' ? pods.filter(isPodReady) : [];
  return {
    writes: [...retaint(view), ...serving.map((pod) => setPodCondition(pod, unready))],
    wakeAtMs: ready === 'False' ? nowMs + NOT_READY_GRACE_MS / 4 : undefined,
  };
}

const readyNodes = (node: Node): string[] => (isNodeReady(node) ? ['ready'] : []);

const EXPIRY_MESSAGES: Partial<Record<Verdict, string>> = {
  lost: 'its Lease ran out while other nodes were heard',
  silent: 'its Lease ran out, but nothing is evicted until other nodes have been heard for as long',
  blackout: 'every node is silent, so nothing is evicted',
};

export const nodeLifecycleController: Controller = {
  name: 'node-lifecycle-controller',
  wire(context) {
    const { informers, cloud, timeline } = context;
    const [nodes, pods] = [informers.of(Node), informers.of(Pod)];
    informers.of(Lease);
    const isAnyNodeReady = (): boolean => nodes.index(readyNodes)('ready').length > 0;

    const liveness = new Liveness((name, verdict) => {
      runner.mark(name);
      const message = EXPIRY_MESSAGES[verdict];
      if (message) timeline.record({ what: 'node-lease-expired', object: `Node/${name}`, message });
    });
    const runner = planEach(context, Node, (node, nowMs) => {
      const { name } = node.metadata;
      const view = { node, verdict: liveness.verdictOn(name), isOff: cloud.isOff(node), isAnyNodeReady, nowMs };
      return planNode({ ...view, pods: pods.index(byNodeName)(name) });
    }).watch(pods, (pod) => byNodeName(pod).filter((name) => liveness.verdictOn(name) === 'lost'));

    nodes.onChange((now, before) => {
      if (!now || !before || !isNodeReady(now) || isNodeReady(before)) return;
      timeline.record({
        what: 'node-ready',
        object: `Node/${now.metadata.name}`,
        message: 'its kubelet reports Ready',
      });
    });
    void monitorNodes(context, liveness);
    return runner;
  },
};
