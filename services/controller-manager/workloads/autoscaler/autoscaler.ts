import { withCondition } from '#api/conditions';
import { HorizontalPodAutoscaler, Pod } from '#api/kinds';
import { meetsRequirement, parseLabelSelector } from '#api/label-selector';
import { describeObject } from '#api/meta';
import { PodMetrics } from '#api/metrics';
import { toMillis } from '#api/quantity';
import { toTime } from '#api/time';
import type { HorizontalPodAutoscalerStatus, Scale } from '#api/types';
import { normal, type Plan, warning } from '#client/plan';
import { messageOf } from '#process/errors';
import { type Controller, type ControllerContext, planEach } from '../../controller.ts';
import { unlessEmpty } from '../../numbers.ts';
import { sortBy } from '../../ordering.ts';
import { limit, type Past, type Situation, stabilize } from './behavior.ts';
import { type Load, propose } from './usage.ts';

type Autoscaler = HorizontalPodAutoscaler;
type Finding = [type: string, holds: boolean, reason: string, message: string];

const DEFAULT_TOLERANCE = '0.1';
/** The longest window or period that the API accepts. */
const MEMORY_MS = 3_600_000;

export interface Decision {
  readonly replicas: number;
  /** What the metrics alone asked for, if they could be read. */
  readonly recommended?: number;
  readonly why: string;
  readonly metrics?: HorizontalPodAutoscalerStatus['currentMetrics'];
  readonly findings: readonly Finding[];
}

export function decide(situation: Situation, { pods, usage }: Pick<Load, 'pods' | 'usage'>): Decision {
  const { spec, replicas } = situation;
  if (replicas === 0) {
    const why = 'scaling is disabled since the replica count of the target is zero';
    return { replicas, why, findings: [['ScalingActive', false, 'ScalingDisabled', why]] };
  }
  const toleranceOf = (quantity: string = DEFAULT_TOLERANCE): number => toMillis(quantity) / 1000;
  const tolerance = {
    up: toleranceOf(spec.behavior?.scaleUp?.tolerance),
    down: toleranceOf(spec.behavior?.scaleDown?.tolerance),
  };
  const proposals = (spec.metrics ?? []).map((metric) => propose(metric, { replicas, pods, usage, tolerance }));
  const usable = proposals.filter((proposal) => 'replicas' in proposal);
  const failure = proposals.find((proposal) => 'failure' in proposal)?.failure;
  const largest = sortBy(usable, (proposal) => [proposal.replicas]).at(-1);
  const metrics = unlessEmpty(usable.map(({ status }) => status));
  // A metric that cannot be read might be the one that is high.
  if (!largest || (failure && largest.replicas < replicas)) {
    const findings: Finding[] = [
      ['ScalingActive', false, 'FailedGetResourceMetric', failure ?? 'there are no metrics'],
    ];
    return {
      replicas: limit(situation, replicas).replicas,
      why: 'the size was outside the allowed range',
      metrics,
      findings,
    };
  }
  const limited = limit(situation, stabilize(situation, largest.replicas));
  return {
    replicas: limited.replicas,
    recommended: largest.replicas,
    why: limited.replicas > replicas ? `${largest.basis} above target` : 'All metrics below target',
    metrics,
    findings: [
      ['ScalingActive', true, 'ValidMetricFound', `the size was calculated from ${largest.basis}`],
      limited.limit
        ? ['ScalingLimited', true, limited.limit, `the size is held at ${limited.replicas}`]
        : ['ScalingLimited', false, 'DesiredWithinRange', 'the desired count is within the acceptable range'],
    ],
  };
}

function report(autoscaler: Autoscaler, findings: readonly Finding[], nowMs: number): HorizontalPodAutoscalerStatus {
  let { conditions } = autoscaler.status;
  for (const [type, holds, reason, message] of findings) {
    conditions = withCondition(conditions, { type, status: holds ? 'True' : 'False', reason, message }, nowMs);
  }
  return { ...autoscaler.status, observedGeneration: autoscaler.metadata.generation, conditions };
}

/** Reads the target's size and its pods' usage, and resizes it. Any kind with a `scale` subresource can be a target. */
async function autoscale(
  context: ControllerContext,
  autoscaler: Autoscaler,
  known: Past | undefined,
  nowMs: number,
): Promise<[Plan<Autoscaler>, Past]> {
  const { client, catalog, informers, flags, timeline } = context;
  const { spec, metadata } = autoscaler;
  await catalog.filled;
  const kind = catalog.kindOf(spec.scaleTargetRef);
  if (!kind)
    throw new Error(`the kind ${spec.scaleTargetRef.kind} is not served in "${spec.scaleTargetRef.apiVersion ?? ''}"`);
  const target = { kind, namespace: metadata.namespace, name: spec.scaleTargetRef.name, subresource: 'scale' };
  const scale = (await client.call<Scale>({ verb: 'get', ...target })).value;
  const [replicas, labelSelector] = [scale.spec.replicas ?? 0, scale.status.selector];
  if (!labelSelector) throw new Error("the target's scale has no selector");

  const requirements = parseLabelSelector(labelSelector);
  const pods = informers
    .of(Pod)
    .inNamespace(metadata.namespace)
    .filter((pod) => requirements.every((each) => meetsRequirement(each, pod.metadata.labels)));
  const { items } = await client.list(PodMetrics, { namespace: metadata.namespace, labelSelector });
  // Without a memory, the present size stands for the last recommendation, so that a restart brings no sudden drop.
  const past = known ?? { recommended: [{ atMs: nowMs, replicas }], changes: [] };
  const defaultDownWindowMs = flags['horizontal-pod-autoscaler-downscale-stabilization'];
  const decision = decide(
    { spec, replicas, past, defaultDownWindowMs, nowMs },
    { pods, usage: new Map(items.map((item) => [item.metadata.name, item])) },
  );

  const by = decision.replicas - replicas;
  const message = `New size: ${decision.replicas}; reason: ${decision.why}`;
  if (by !== 0) {
    await client.call({ verb: 'update', ...target, body: { ...scale, spec: { replicas: decision.replicas } } });
    timeline.record({
      what: 'autoscaled',
      object: `${kind.kind}/${target.namespace}/${target.name}`,
      cause: describeObject(autoscaler),
      message,
    });
  }
  const able: Finding = ['AbleToScale', true, 'ReadyForNewScale', 'the size of the target can be read and set'];
  const status = {
    ...report(autoscaler, [able, ...decision.findings], nowMs),
    currentReplicas: replicas || undefined,
    desiredReplicas: decision.replicas,
    currentMetrics: decision.metrics,
    ...(by !== 0 && { lastScaleTime: toTime(nowMs) }),
  };
  const isRecent = ({ atMs }: { atMs: number }): boolean => atMs > nowMs - MEMORY_MS;
  const recommended = [
    ...past.recommended.filter(isRecent),
    { atMs: nowMs, replicas: decision.recommended ?? replicas },
  ];
  const changes = [...past.changes.filter(isRecent), ...(by === 0 ? [] : [{ atMs: nowMs, by }])];
  return [
    { status, events: by === 0 ? [] : [normal('SuccessfulRescale', message)] },
    { recommended, changes },
  ];
}

export const autoscalerController: Controller = {
  name: 'horizontal-pod-autoscaler-controller',
  wire(context) {
    const periodMs = context.flags['horizontal-pod-autoscaler-sync-period'];
    const memories = new Map<string, { past?: Past; lookedAtMs: number }>();
    context.informers.of(Pod);
    context.informers.of(HorizontalPodAutoscaler).onChange((now, before) => {
      if (before && !now) memories.delete(before.metadata.uid);
    });

    return planEach(context, HorizontalPodAutoscaler, async (autoscaler, nowMs) => {
      const { uid } = autoscaler.metadata;
      const memory = memories.get(uid) ?? { lookedAtMs: -Infinity };
      memories.set(uid, memory);
      // Usage has no events, so this one controller polls. Its own status writes must not make it poll faster.
      if (Math.abs(nowMs - memory.lookedAtMs) < periodMs) return { wakeAtMs: memory.lookedAtMs + periodMs };
      memory.lookedAtMs = nowMs;
      try {
        const [plan, past] = await autoscale(context, autoscaler, memory.past, nowMs);
        memory.past = past;
        return { ...plan, wakeAtMs: nowMs + periodMs };
      } catch (error) {
        const status = report(autoscaler, [['AbleToScale', false, 'FailedGetScale', messageOf(error)]], nowMs);
        return { status, events: [warning('FailedGetScale', messageOf(error))], wakeAtMs: nowMs + periodMs };
      }
    });
  },
};
