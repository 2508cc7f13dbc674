// How fast an autoscaler may follow its metrics.
import type { HorizontalPodAutoscalerSpec, HPAScalingRules } from '#api/types';
import { sum } from '../../numbers.ts';

/** Recommendations and changes of size, oldest first. They are kept in memory only. */
export interface Past {
  readonly recommended: readonly { readonly atMs: number; readonly replicas: number }[];
  readonly changes: readonly { readonly atMs: number; readonly by: number }[];
}

export interface Situation {
  readonly spec: HorizontalPodAutoscalerSpec;
  readonly replicas: number;
  readonly past: Past;
  readonly defaultDownWindowMs: number;
  readonly nowMs: number;
}

const DOUBLE = { type: 'Percent', value: 100, periodSeconds: 15 };
const DEFAULT_POLICIES = { up: [DOUBLE, { type: 'Pods', value: 4, periodSeconds: 15 }], down: [DOUBLE] };

/** The size moves only as far as every recommendation within the direction's window agrees. */
export function stabilize(
  { spec: { behavior }, replicas, past, defaultDownWindowMs, nowMs }: Situation,
  recommended: number,
): number {
  const within = (rules: HPAScalingRules | undefined, defaultMs: number): number[] => {
    const windowMs =
      rules?.stabilizationWindowSeconds === undefined ? defaultMs : rules.stabilizationWindowSeconds * 1000;
    return [
      recommended,
      ...past.recommended.filter(({ atMs }) => atMs > nowMs - windowMs).map((each) => each.replicas),
    ];
  };
  const atLeast = Math.min(...within(behavior?.scaleUp, 0));
  const atMost = Math.max(...within(behavior?.scaleDown, defaultDownWindowMs));
  return Math.min(atMost, Math.max(atLeast, replicas));
}

/** The most pods that the policies allow to be added or removed now. */
function maxStep({ spec: { behavior }, replicas, past, nowMs }: Situation, direction: 'up' | 'down'): number {
  const { policies = DEFAULT_POLICIES[direction], selectPolicy } =
    (direction === 'up' ? behavior?.scaleUp : behavior?.scaleDown) ?? {};
  if (selectPolicy === 'Disabled') return 0;
  const steps = policies.map(({ type, value, periodSeconds }) => {
    const moved = sum(
      past.changes.filter(({ atMs }) => atMs > nowMs - periodSeconds * 1000),
      ({ by }) => by,
    );
    const allowed = type === 'Pods' ? value : Math.ceil(((replicas - moved) * value) / 100);
    return Math.max(0, direction === 'up' ? allowed - moved : allowed + moved);
  });
  return selectPolicy === 'Min' ? Math.min(...steps) : Math.max(...steps);
}

export interface Limited {
  readonly replicas: number;
  /** The reason of the `ScalingLimited` condition, if a limit applied. */
  readonly limit?: 'TooManyReplicas' | 'TooFewReplicas' | 'ScaleUpLimit' | 'ScaleDownLimit';
}

export function limit(situation: Situation, wanted: number): Limited {
  const { replicas, spec } = situation;
  const { minReplicas = 1, maxReplicas } = spec;
  const paced = Math.min(replicas + maxStep(situation, 'up'), Math.max(replicas - maxStep(situation, 'down'), wanted));
  if (paced > maxReplicas) return { replicas: maxReplicas, limit: 'TooManyReplicas' };
  if (paced < minReplicas) return { replicas: minReplicas, limit: 'TooFewReplicas' };
  return paced === wanted
    ? { replicas: paced }
    : { replicas: paced, limit: paced < wanted ? 'ScaleUpLimit' : 'ScaleDownLimit' };
}
