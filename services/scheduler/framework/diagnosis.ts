import type { Change } from './plugin.ts';
import type { Ranking } from './ranking.ts';

export interface Diagnosis {
  readonly message: string;
  readonly retryOn: readonly Change[];
}

/** Says why a pod fits nowhere, and what could change that. */
export function diagnose(ranking: Ranking, nodeCount: number): Diagnosis {
  if (nodeCount === 0) return { message: 'no nodes available to schedule pods', retryOn: ['node-added'] };
  const say = (why: string): string => `0/${nodeCount} nodes are available: ${why}.`;
  const { refusal } = ranking;
  if (refusal) return { message: say(refusal.reason), retryOn: refusal.plugin.retryOn ?? [] };
  const counts = new Map<string, number>();
  const retryOn = new Set<Change>();
  for (const { plugin, reasons } of ranking.rejections()) {
    for (const reason of reasons) counts.set(reason, (counts.get(reason) ?? 0) + 1);
    for (const change of plugin.retryOn ?? []) retryOn.add(change);
  }
  const tallies = [...counts].map(([reason, count]) => `${count} ${reason}`);
  return { message: say(tallies.sort().join(', ')), retryOn: [...retryOn] };
}
