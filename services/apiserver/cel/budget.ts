/** An expression is wrong, or failed on these values. `&&`, `||`, `all` and `exists` may absorb a failure. */
export class CelError extends Error {}

/** Nothing absorbs this one. */
export class CostError extends CelError {}

/** As upstream's. A unit is about one step of evaluation, one item of a list or ten characters. */
const EXPRESSION_COST_LIMIT = 1_000_000;
export const REQUEST_COST_LIMIT = 10_000_000;

/** What all the expressions that judge one object may cost together, so that none can hold the event loop. */
export class Budget {
  #remaining: number;
  #expressionRemaining = EXPRESSION_COST_LIMIT;

  constructor(limit = REQUEST_COST_LIMIT) {
    this.#remaining = limit;
  }

  startExpression(limit = EXPRESSION_COST_LIMIT): void {
    this.#expressionRemaining = limit;
  }

  spend(cost: number): void {
    this.#remaining -= cost;
    this.#expressionRemaining -= cost;
    if (this.#expressionRemaining < 0) throw new CostError('operation cancelled: actual cost limit exceeded');
    if (this.#remaining < 0) {
      throw new CostError(
        'validation failed due to running out of cost budget, no further validation rules will be run',
      );
    }
  }
}
