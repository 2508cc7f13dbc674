import { toTime } from './time.ts';

export interface AnyCondition {
  type: string;
  status: string;
  lastTransitionTime?: string;
}

export const findCondition = <C extends AnyCondition>(
  conditions: readonly C[] | undefined,
  type: string,
): C | undefined => conditions?.find((condition) => condition.type === type);

export const conditionHolds = (conditions: readonly AnyCondition[] | undefined, type: string): boolean =>
  findCondition(conditions, type)?.status === 'True';

/** A copy of the list with `next` in its type's place. `lastTransitionTime` moves only when the status does. */
export function withCondition<C extends AnyCondition>(
  conditions: readonly C[] | undefined = [],
  next: Omit<C, 'lastTransitionTime'> & AnyCondition,
  nowMs: number,
): C[] {
  const before = findCondition(conditions, next.type);
  const since = before?.status === next.status ? before.lastTransitionTime : undefined;
  const stamped = { ...next, lastTransitionTime: since ?? toTime(nowMs) } as C;
  return before
    ? conditions.map((condition) => (condition === before ? stamped : condition))
    : [...conditions, stamped];
}
