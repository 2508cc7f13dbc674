import type { Kind, KubeObject } from '#api/kind';
import { selects } from '#api/label-selector';
import { controlledBy, controllerOf, isDeleting } from '#api/meta';
import type { LabelSelector } from '#api/types';
import type { Cache } from '#client/cache';
import { patch, type Plan, type Subject } from '#client/plan';
import type { Runner } from '#client/runner';
import { type ControllerContext, planEach } from '../controller.ts';
import { byControllerUid, byLabels, controllerKeys, selected, selecting } from '../indexes.ts';

/** A kind whose objects control those that their selector selects. */
export interface Ownership<Owner extends Subject, Child extends KubeObject> {
  readonly kind: Kind<Owner>;
  readonly childKind: Kind<Child>;
  readonly selectorOf: (owner: Owner) => LabelSelector | undefined;
  /** A further condition on children, besides the selector. */
  readonly accepts?: (owner: Owner, child: Child) => boolean;
  /** Whether a change to a child can change the plan. Without it every change can. */
  readonly matters?: (now: Child, before: Child) => boolean;
}

const isOrphan = (object: KubeObject): boolean => controllerOf(object) === undefined && !isDeleting(object);
const orphansByLabels = (object: KubeObject): string[] => (isOrphan(object) ? byLabels(object) : []);

/** The plan that adopts the orphans that fit and releases the children that no longer do, if there are any. */
export function claimFrom<Owner extends Subject, Child extends KubeObject>(
  cache: Cache<Child>,
  { kind, childKind, selectorOf, accepts = () => true }: Ownership<Owner, Child>,
  owner: Owner,
): Plan<Owner> | undefined {
  if (isDeleting(owner)) return undefined;
  const selector = selectorOf(owner);
  const fits = (child: Child): boolean => selects(selector, child.metadata.labels) && accepts(owner, child);
  const orphans = selected(cache, owner, selector, orphansByLabels);
  const children = cache.index(byControllerUid)(owner.metadata.uid);
  const adoption = { metadata: { ownerReferences: [controlledBy(kind, owner)] } };
  const release = { metadata: { ownerReferences: [{ $patch: 'delete', uid: owner.metadata.uid }] } };
  const writes = [
    ...orphans.filter(fits).map((orphan) => patch(childKind, orphan, adoption)),
    ...children.filter((child) => !fits(child)).map((child) => patch(childKind, child, release)),
  ];
  // An owner that is being deleted with its children orphaned must not take them back on the word of a stale cache.
  return writes.length > 0 ? { writes, onlyIfCurrent: true } : undefined;
}

/** Like `planEach`, but it first settles which children an owner has, and then hands them to the plan. */
export function planEachOwner<Owner extends Subject, Child extends KubeObject>(
  context: ControllerContext,
  ownership: Ownership<Owner, Child>,
  plan: (owner: Owner, children: Child[], nowMs: number) => Plan<Owner>,
): Runner {
  const { kind, childKind, selectorOf, matters } = ownership;
  const all = context.informers.of(childKind);
  const childrenOf = all.index(byControllerUid);
  const suitorsOf = selecting(context.informers.of(kind), selectorOf);
  return planEach(
    context,
    kind,
    (owner, nowMs) => claimFrom(all, ownership, owner) ?? plan(owner, childrenOf(owner.metadata.uid), nowMs),
  ).watch(all, (child) => (isOrphan(child) ? suitorsOf(child) : controllerKeys(kind.kind, child)), matters);
}
