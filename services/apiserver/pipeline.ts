import type { Kind, KubeObject } from '#api/kind';
import type { PolicyRule } from '#api/types';
import type { TokenIdentity } from './authentication/authenticator.ts';
import type { TokenIssuer } from './authentication/token-issuer.ts';
import type { Transaction } from './storage/transaction.ts';
import type { ApiRequest, Attributes, Credentials, MaybePromise, User } from './request.ts';

export interface Decision {
  readonly allowed: boolean;
  /** Refused outright, rather than merely not allowed. */
  readonly denied?: boolean;
  readonly reason?: string;
}

/** A write, or a connection such as an exec, as admission sees it. */
export interface AdmissionRequest<T extends KubeObject = KubeObject> {
  readonly request: ApiRequest;
  /** A patch is an UPDATE, or a CREATE when it makes the object. */
  readonly operation: 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';
  /** The kind of `object`: a Scale or an Eviction, say, on those subresources. */
  readonly kind: Kind;
  /** The request's, or the object's own on a create or a collection's deletion. Empty while only generateName is set. */
  readonly name: string;
  /** Absent on DELETE. A mutating plugin changes it in place, or replaces it. */
  object: T | undefined;
  /** The stored object, on UPDATE and DELETE. */
  readonly before: T | undefined;
  /** A DELETE's DeleteOptions. */
  readonly options?: object;
  readonly dryRun: boolean;
  /** Changes to other objects, such as a quota's usage, that commit with this one or not at all. */
  readonly transaction?: Transaction;
  /** Turns a webhook's JSON back into a typed, defaulted object. */
  readonly adopt: (json: unknown) => T;
}

/** The stages that every request passes, through either door, before it reaches storage. Each refuses by throwing. */
export interface Pipeline {
  /** Includes impersonation. */
  authenticate(credentials: Credentials): MaybePromise<User>;
  /** Whose token this is, if it is meant for one of the audiences. Unless given, they are the apiserver's own. */
  reviewToken(token: string, audiences?: readonly string[]): MaybePromise<TokenIdentity | undefined>;
  readonly tokenIssuer: TokenIssuer;
  /**
   * Flow control and authorization around `handle`, and the audit record after it.
   * For a watch or a connection, `handle` resolves once that is set up.
   */
  guard<R>(request: ApiRequest, handle: () => Promise<R>): Promise<R>;
  /** Asks the authorizers alone, for the review APIs and for checks against escalation. */
  readonly authorize: (user: User, attributes: Attributes) => MaybePromise<Decision>;
  /** All that a user may do in a namespace, as far as the authorizers can list it. */
  rulesOf(user: User, namespace: string): { rules: PolicyRule[]; incomplete: boolean };
  /** Runs before the kind's own validation. A write that loses a race passes both stages again. */
  mutate(admission: AdmissionRequest): MaybePromise<void>;
  validate(admission: AdmissionRequest): MaybePromise<void>;
}
