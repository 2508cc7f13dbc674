import type { PolicyRule } from '#api/types';
import type { Decision } from '../pipeline.ts';
import type { Attributes, MaybePromise, User } from '../request.ts';

export interface Authorizer {
  /** Neither allowed nor denied is no opinion, and the next authorizer is asked. */
  decide(user: User, attributes: Attributes): MaybePromise<Decision>;
  /** For `kubectl auth can-i --list`. `undefined` when what it allows this user cannot be written as rules. */
  rulesOf(user: User, namespace: string): PolicyRule[] | undefined;
}

export const ALLOWED: Decision = { allowed: true };
export const NO_OPINION: Decision = { allowed: false };
