// A set of paths into an object, kept in the form that managedFields stores, so that nothing is converted on a write.
import { sameJson } from '../equal.ts';
import { isEmptyObject, isObject } from '../json-value.ts';

/**
 * A tree whose keys are steps: `f:NAME` into an object, `k:{"KEY":VALUE}` to an item of a list, `v:VALUE` to a value of
 * a set. A leaf's path is in the set, and so is that of a node with the key ".". Trees are shared and never mutated.
 */
export interface FieldSet {
  readonly [step: string]: FieldSet;
}

/** The empty set is undefined, since a tree without keys is a leaf. */
export type Fields = FieldSet | undefined;

export const LEAF: FieldSet = Object.freeze({});
const SELF = '.';

/** Builds a node, child by child. */
export class NodeBuilder {
  #children: Record<string, FieldSet> | undefined;

  add(step: string, child: Fields): void {
    if (child) (this.#children ??= {})[step] = child;
  }

  finish(includesSelf: boolean): Fields {
    if (!this.#children) return includesSelf ? LEAF : undefined;
    if (includesSelf) this.#children[SELF] = LEAF;
    return this.#children;
  }
}

export function includesSelf(set: Fields): boolean {
  return set !== undefined && (SELF in set || isEmptyObject(set));
}

export function union(a: Fields, b: Fields): Fields {
  if (!a || !b) return a ?? b;
  const node = new NodeBuilder();
  for (const step in a) if (step !== SELF) node.add(step, union(a[step], b[step]));
  for (const step in b) if (step !== SELF && !(step in a)) node.add(step, b[step]);
  return node.finish(includesSelf(a) || includesSelf(b));
}

export function difference(a: Fields, b: Fields): Fields {
  if (!a || !b) return a;
  if (sameJson(a, b)) return undefined;
  const node = new NodeBuilder();
  for (const step in a) if (step !== SELF) node.add(step, difference(a[step], b[step]));
  return node.finish(includesSelf(a) && !includesSelf(b));
}

export function intersection(a: Fields, b: Fields): Fields {
  if (!a || !b) return undefined;
  const node = new NodeBuilder();
  for (const step in a) if (step !== SELF) node.add(step, intersection(a[step], b[step]));
  return node.finish(includesSelf(a) && includesSelf(b));
}

/** Keeps the children of a node whose steps pass, without the node itself. */
export function filterSteps(set: Fields, passes: (step: string) => boolean): Fields {
  const node = new NodeBuilder();
  for (const step in set) if (step !== SELF && passes(step)) node.add(step, set[step]);
  return node.finish(false);
}

export function isFieldSet(value: unknown): value is FieldSet {
  if (!isObject(value)) return false;
  for (const step in value) if ((step !== SELF && step[1] !== ':') || !isFieldSet(value[step])) return false;
  return true;
}

/** Writes each path as conflicts name it: `.spec.containers[name="app"].image`. */
export function describePaths(set: Fields, prefix = ''): string[] {
  const steps = Object.keys(set ?? {}).filter((step) => step !== SELF);
  const below = steps.sort().flatMap((step) => describePaths(set?.[step], prefix + describeStep(step)));
  return includesSelf(set) ? [prefix, ...below] : below;
}

export function describeStep(step: string): string {
  const text = step.slice(2);
  if (step.startsWith('f:')) return `.${text}`;
  if (!step.startsWith('k:')) return `[=${text}]`;
  return `[${text.slice(1, -1).replace(/(^|,)"([^"]+)":/g, '$1$2=')}]`;
}
