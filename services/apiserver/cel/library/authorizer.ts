// `authorizer.group('').resource('pods').check('create').allowed()`: each step adds to a question, and `check` asks it.
import type { Budget } from '../budget.ts';
import { define } from '../overload.ts';
import { named } from '../types.ts';
import { Tagged, type Value } from '../values.ts';

export interface AccessQuestion {
  /** Ask for this account instead of for the request's user. */
  readonly serviceAccount?: { readonly namespace: string; readonly name: string };
  readonly verb?: string;
  readonly path?: string;
  readonly group?: string;
  readonly resource?: string;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly fieldSelector?: string;
  readonly labelSelector?: string;
}

export interface AccessAnswer {
  readonly allowed: boolean;
  readonly reason?: string;
  readonly error?: string;
}

/** An error that it throws passes through the expression untouched, unless it is a CelError. */
export type Ask = (question: AccessQuestion) => AccessAnswer;

interface Draft {
  readonly ask: Ask;
  readonly question: AccessQuestion;
}

/** As upstream, which allows two checks in an expression. */
const CHECK_COST = 350_000;

export const AUTHORIZER = named('Authorizer');

/** `requestResource` is what the request itself is about. */
export function authorizerValue(ask: Ask, requestResource: AccessQuestion): Value {
  return new Tagged(AUTHORIZER.name, { ask, question: {}, requestResource });
}

/** `authorizer.requestResource`, the only field of a value that is not an object. */
export function requestResourceOf(authorizer: Value): Value {
  const { ask, requestResource } = (authorizer as Tagged<Draft & { requestResource: AccessQuestion }>).content;
  return new Tagged('ResourceCheck', { ask, question: requestResource });
}

const adding =
  (key: keyof AccessQuestion) =>
  (draft: Draft, value: string): Draft => ({ ...draft, question: { ...draft.question, [key]: value } });

function check({ ask, question }: Draft, verb: string, budget: Budget): AccessAnswer {
  budget.spend(CHECK_COST);
  return ask({ ...question, verb });
}

export const authorizerFunctions = [
  define('Authorizer#serviceAccount(string, string): Authorizer', (draft: Draft, namespace: string, name: string) => ({
    ...draft,
    question: { serviceAccount: { namespace, name } },
  })),
  define('Authorizer#path(string): PathCheck', adding('path')),
  define('Authorizer#group(string): GroupCheck', adding('group')),
  define('GroupCheck#resource(string): ResourceCheck', adding('resource')),
  ...(['subresource', 'namespace', 'name', 'fieldSelector', 'labelSelector'] as const).map((key) =>
    define(`ResourceCheck#${key}(string): ResourceCheck`, adding(key)),
  ),
  define('PathCheck#check(string): Decision', check),
  define('ResourceCheck#check(string): Decision', check),
  define('Decision#allowed(): bool', (answer: AccessAnswer) => answer.allowed),
  define('Decision#reason(): string', (answer: AccessAnswer) => answer.reason ?? ''),
  define('Decision#errored(): bool', (answer: AccessAnswer) => answer.error !== undefined),
  define('Decision#error(): string', (answer: AccessAnswer) => answer.error ?? ''),
];
