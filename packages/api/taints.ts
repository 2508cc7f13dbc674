import type { Pod, Taint, Toleration } from '#api/types';

/** A toleration with no key or no effect stands for all of them. */
export function tolerates({ key, operator, value = '', effect }: Toleration, taint: Taint): boolean {
  if (effect && effect !== taint.effect) return false;
  if (key && key !== taint.key) return false;
  return operator === 'Exists' || value === (taint.value ?? '');
}

export const isTolerated = (taint: Taint, tolerations: readonly Toleration[] = []): boolean =>
  tolerations.some((toleration) => tolerates(toleration, taint));

/** The first taint that forbids placing the pod. `PreferNoSchedule` only discourages it. */
export function blockingTaint({ spec }: Pick<Pod, 'spec'>, taints: readonly Taint[] = []): Taint | undefined {
  return taints.find((taint) => taint.effect !== 'PreferNoSchedule' && !isTolerated(taint, spec.tolerations));
}
