// What admission takes from CEL. It is loaded only once a cluster has an expression, since most never do.
import { Namespace } from '#api/kinds';
import type { Apiserver } from '../../apiserver.ts';
import { authenticated, serviceAccountUser } from '../../authentication/users.ts';
import { attributes } from '../../authorization/attributes.ts';
import { Budget, CelError } from '../../cel/budget.ts';
import { compileExpression, type Program } from '../../cel/compile.ts';
import { fromJson } from '../../cel/json.ts';
import { type AccessAnswer, type AccessQuestion, AUTHORIZER, authorizerValue } from '../../cel/library/authorizer.ts';
import { DYN } from '../../cel/types.ts';
import { CelMap, type Value } from '../../cel/values.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import type { ReviewRequest } from './review.ts';

const MAX_REMEMBERED_PROGRAMS = 4096;
const DECLARATIONS = {
  object: DYN,
  oldObject: DYN,
  request: DYN,
  params: DYN,
  namespaceObject: DYN,
  variables: DYN,
  authorizer: AUTHORIZER,
};

const programs = new Map<string, Program>();

function compile(source: string): Program {
  if (programs.size >= MAX_REMEMBERED_PROGRAMS) programs.clear();
  const program = programs.get(source) ?? compileExpression(source, DECLARATIONS);
  programs.set(source, program);
  return program;
}

/** What is wrong with an expression, if anything. `type` is what it must give. */
export function compileProblem(source: string, type?: 'bool' | 'string'): string | undefined {
  try {
    const { name } = compile(source).type;
    return !type || name === type || name === 'dyn' ? undefined : `must evaluate to ${type} but got ${name}`;
  } catch (error) {
    if (error instanceof CelError) return `compilation failed: ${error.message}`;
    throw error;
  }
}

/** Stops an expression, which cannot wait, until the authorizers have answered. */
class OpenQuestion extends Error {
  readonly question: AccessQuestion;

  constructor(question: AccessQuestion) {
    super('the authorizers have not been asked yet');
    this.question = question;
  }
}

export interface PolicyInputs {
  readonly params?: unknown;
  readonly variables?: readonly { name: string; expression: string }[];
}

/** Evaluates expressions about one write, on one budget. */
export class Evaluator {
  readonly #api: Apiserver;
  readonly #admission: AdmissionRequest;
  readonly #budget = new Budget();
  readonly #answers = new Map<string, AccessAnswer>();
  readonly #values: Record<string, Value>;

  constructor(
    api: Apiserver,
    admission: AdmissionRequest,
    review: ReviewRequest,
    { params, variables = [] }: PolicyInputs,
  ) {
    const { object, oldObject, ...request } = review;
    const { group, resource, subresource, namespace } = admission.request;
    const ask = (question: AccessQuestion): AccessAnswer => {
      const answer = this.#answers.get(JSON.stringify(question));
      if (!answer) throw new OpenQuestion(question);
      return answer;
    };
    this.#api = api;
    this.#admission = admission;
    this.#values = {
      object: fromJson(object),
      oldObject: fromJson(oldObject),
      request: fromJson(request),
      params: fromJson(params),
      namespaceObject: fromJson(resource === 'namespaces' ? null : api.storage.mirror(Namespace).get(namespace)),
      authorizer: authorizerValue(ask, { group, resource, subresource, namespace, name: admission.name }),
      variables: CelMap.of([]),
    };
    // A variable is worked out when it is first read, and sees only those before it, so there can be no cycle.
    for (const [index, { name, expression }] of variables.entries()) {
      const earlier = { ...this.#values };
      this.#values['variables'] = new CelMap(
        () => variables.slice(0, index + 1).map((variable) => variable.name),
        (key) =>
          key === name
            ? compile(expression).evaluate(earlier, this.#budget)
            : (earlier['variables'] as CelMap).get(key),
      );
    }
  }

  /** Rejects when the expression fails or costs too much. */
  async evaluate(source: string): Promise<Value> {
    for (;;) {
      try {
        return compile(source).evaluate(this.#values, this.#budget);
      } catch (error) {
        if (error instanceof CelError) throw new Error(`expression '${source}' resulted in error: ${error.message}`);
        if (!(error instanceof OpenQuestion)) throw error;
        this.#answers.set(JSON.stringify(error.question), await this.#authorize(error.question));
      }
    }
  }

  /** A condition that is false settles it, even when another one fails. */
  async allHold(conditions: readonly { expression: string }[] = []): Promise<boolean> {
    let failure: unknown;
    for (const { expression } of conditions) {
      const result = await this.evaluate(expression).catch((error: unknown) => (failure ??= error));
      if (result === false) return false;
      if (result !== true) failure ??= new Error(`expression '${expression}' did not give a boolean`);
    }
    if (failure) throw failure;
    return true;
  }

  async #authorize({ serviceAccount, fieldSelector = '', ...question }: AccessQuestion): Promise<AccessAnswer> {
    const user = serviceAccount ? authenticated(serviceAccountUser(serviceAccount)) : this.#admission.request.user;
    return this.#api.pipeline.authorize(
      user,
      attributes({ ...question, options: new URLSearchParams({ fieldSelector }) }),
    );
  }
}
