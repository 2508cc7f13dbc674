// StatefulSets and DaemonSets keep their earlier templates as ControllerRevisions, which `kubectl rollout` reads.
import { sameJson } from '#api/equal';
import type { Draft, Kind } from '#api/kind';
import { ControllerRevision, type DaemonSet, Pod, type StatefulSet } from '#api/kinds';
import { controlledBy, isDeleting, lookUp } from '#api/meta';
import type { PodTemplateSpec } from '#api/types';
import { create, type Plan, remove, update, type Write } from '#client/plan';
import type { Runner } from '#client/runner';
import type { ControllerContext } from '../controller.ts';
import { byControllerUid, controllerKeys } from '../indexes.ts';
import { sortBy } from '../ordering.ts';
import { claimFrom, type Ownership, planEachOwner } from './ownership.ts';
import { hashOf, nameWithHash } from './template-hash.ts';

type Versioned = StatefulSet | DaemonSet;

/** On a revision and on a DaemonSet's pod it has the hash. On a StatefulSet's pod it has the revision's name. */
export const REVISION_LABEL = 'controller-revision-hash';

export interface History {
  /** The revision with the present template. */
  readonly latest: ControllerRevision;
  readonly all: readonly ControllerRevision[];
}

export const revisionLabelOf = ({ metadata }: Pod | ControllerRevision): string =>
  lookUp(metadata.labels, REVISION_LABEL) ?? '';

/** A revision's data is a patch that restores its template. */
const asPatch = (template: PodTemplateSpec): object => ({ spec: { template: { ...template, $patch: 'replace' } } });

export function templateOf({ data }: ControllerRevision): PodTemplateSpec {
  const { metadata, spec } = (data as { spec: { template: PodTemplateSpec } }).spec.template;
  return { metadata, spec };
}

function draftRevision(
  kind: Kind,
  owner: Versioned,
  revision: number,
): Draft<ControllerRevision> & { metadata: { name: string } } {
  const { namespace, name, annotations } = owner.metadata;
  const { template } = owner.spec;
  const hash = hashOf(template, owner.status.collisionCount);
  const labels = { ...template.metadata?.labels, [REVISION_LABEL]: hash };
  const ownerReferences = [controlledBy(kind, owner)];
  const metadata = { namespace, name: nameWithHash(name, hash), labels, annotations, ownerReferences };
  return { metadata, data: asPatch(template), revision };
}

/** The history, or the plan that must come first to make the present template its latest revision. */
function settleHistory<T extends Versioned>(
  kind: Kind<T>,
  owner: T,
  revisions: readonly ControllerRevision[],
  isNameTaken: (name: string) => boolean,
): History | Plan<T> {
  const all = sortBy(revisions, ({ revision }) => [revision]);
  const data = asPatch(owner.spec.template);
  const latest = all.findLast((revision) => sameJson(revision.data, data));
  if (latest && latest === all.at(-1)) return { latest, all };
  if (isDeleting(owner)) return {};
  const next = (all.at(-1)?.revision ?? 0) + 1;
  if (latest) return { writes: [update(ControllerRevision, { ...latest, revision: next })] };
  const draft = draftRevision(kind, owner, next);
  if (!isNameTaken(draft.metadata.name)) return { writes: [create(ControllerRevision, draft)] };
  return { status: { ...owner.status, collisionCount: (owner.status.collisionCount ?? 0) + 1 } };
}

/** Deletes the oldest revisions beyond the limit, of those that nothing uses. */
function trim({ spec, status }: Versioned, { latest, all }: History, pods: readonly Pod[]): Write[] {
  const { revisionHistoryLimit = Infinity } = spec;
  if (all.length <= revisionHistoryLimit) return [];
  const used = new Set([
    latest.metadata.name,
    'currentRevision' in status && status.currentRevision,
    ...pods.map(revisionLabelOf),
  ]);
  const unused = all.filter((revision) => !used.has(revision.metadata.name) && !used.has(revisionLabelOf(revision)));
  return unused
    .slice(0, Math.max(0, unused.length - revisionHistoryLimit))
    .map((each) => remove(ControllerRevision, each));
}

/** Like `planEachOwner` for pods, and it also keeps the owner's revisions. */
export function planEachVersioned<T extends Versioned>(
  context: ControllerContext,
  { kind, accepts }: Pick<Ownership<T, Pod>, 'kind' | 'accepts'>,
  plan: (owner: T, pods: Pod[], history: History, nowMs: number) => Plan<T>,
): Runner {
  const revisions = context.informers.of(ControllerRevision);
  const owning = { kind, selectorOf: ({ spec }: T) => spec.selector };
  return planEachOwner(context, { ...owning, childKind: Pod, accepts }, (owner, pods, nowMs) => {
    const claims = claimFrom(revisions, { ...owning, childKind: ControllerRevision }, owner);
    if (claims) return claims;
    const isNameTaken = (name: string): boolean => revisions.get({ ...owner.metadata, name }) !== undefined;
    const history = settleHistory(kind, owner, revisions.index(byControllerUid)(owner.metadata.uid), isNameTaken);
    if (!('latest' in history)) return history;
    const planned = plan(owner, pods, history, nowMs);
    return { ...planned, writes: [...(planned.writes ?? []), ...trim(owner, history, pods)] };
  }).watch(revisions, (revision) => controllerKeys(kind.kind, revision));
}
