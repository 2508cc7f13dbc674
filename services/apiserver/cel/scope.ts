import type { ASTNode } from '@marcbachmann/cel-js';
import { type Budget, CelError, CostError } from './budget.ts';
import type { CelType } from './types.ts';
import type { Value } from './values.ts';

/** One evaluation. Variables live in numbered slots. */
export interface Frame {
  readonly slots: (Value | undefined)[];
  readonly budget: Budget;
}

/** A part of an expression that has passed the type check. */
export interface Compiled {
  readonly type: CelType;
  readonly run: (frame: Frame) => Value;
}

export interface Scope {
  /** A variable's index is its slot. Later ones hide earlier ones. */
  readonly variables: readonly { readonly name: string; readonly type: CelType }[];
  /** Collects the slots that the expression reads. */
  readonly read: Set<number>;
}

export type Compile = (node: ASTNode, scope: Scope) => Compiled;

export function compileError({ input = '', start = 0 }: { input?: string; start?: number }, message: string): CelError {
  const lines = input.slice(0, start).split('\n');
  return new CelError(`ERROR: <input>:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: ${message}`);
}

/** An exception takes as long as many steps. */
const FAILURE_COST = 100;

/**
 * Whether any of the tests gives `decisive`, which for `||` and `exists` is true and for `&&` and `all` is false.
 * That answer holds even if other tests fail, whichever comes first.
 */
export function decide<T>(decisive: boolean, items: Iterable<T>, test: (item: T) => Value, budget: Budget): boolean {
  let failure: unknown;
  for (const item of items) {
    try {
      if (asBool(test(item)) === decisive) return decisive;
    } catch (error) {
      if (!(error instanceof CelError) || error instanceof CostError) throw error;
      budget.spend(FAILURE_COST);
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return !decisive;
}

export function asBool(value: Value): boolean {
  if (typeof value !== 'boolean') throw new CelError('no such overload');
  return value;
}

export function expectBool(node: ASTNode, compiled: Compiled): Compiled {
  const { name } = compiled.type;
  if (name !== 'bool' && name !== 'dyn') throw compileError(node, `expected type 'bool' but found '${name}'`);
  return compiled;
}
