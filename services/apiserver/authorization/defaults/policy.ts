import { Role } from '#api/kinds';
import type { AggregationRule, PolicyRule, Subject } from '#api/types';

/** A role that every cluster has. With `boundTo` it also has a binding of the same name. */
export interface DefaultRole {
  readonly name: string;
  /** Makes it a Role, not a ClusterRole. */
  readonly namespace?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly aggregationRule?: AggregationRule;
  readonly rules: PolicyRule[];
  readonly boundTo?: Subject[];
}

export const user = (name: string): Subject => ({ kind: 'User', apiGroup: Role.group, name });
export const group = (name: string): Subject => ({ kind: 'Group', apiGroup: Role.group, name });
