import type { Credentials, MaybePromise, User } from '../request.ts';

/** Answers `undefined` to credentials that it does not accept, and the next one is asked. */
export type Authenticator = (credentials: Credentials) => MaybePromise<User | undefined>;

export interface TokenIdentity {
  readonly user: User;
  /** Whom the token is meant for. Without this it is meant for the apiserver. */
  readonly audiences?: readonly string[];
}

/** `wanted` are the audiences that the caller would accept. The chain checks them against the answer. */
export type TokenAuthenticator = (token: string, wanted: readonly string[]) => MaybePromise<TokenIdentity | undefined>;
