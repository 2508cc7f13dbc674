// A Deployment keeps one ReplicaSet for each template that it has had. `kubectl rollout` reads them as its history.
import { sameJson } from '#api/equal';
import type { Draft } from '#api/kind';
import { Deployment, type ReplicaSet } from '#api/kinds';
import { controlledBy, lookUp } from '#api/meta';
import { oldestFirst, sortBy } from '../../ordering.ts';
import { hashOf, nameWithHash } from '../template-hash.ts';

export const REVISION = 'deployment.kubernetes.io/revision';
const REVISION_HISTORY = 'deployment.kubernetes.io/revision-history';
const MAX_REVISION_HISTORY = 100;
export const HASH_LABEL = 'pod-template-hash';

/** Revisions are 64-bit numbers, and an adopted set may bring any of them. */
export function revisionOf({ metadata }: ReplicaSet | Deployment): bigint {
  const text = lookUp(metadata.annotations, REVISION) ?? '';
  return /^\d{1,19}$/.test(text) ? BigInt(text) : 0n;
}

export const byRevision = (sets: readonly ReplicaSet[]): ReplicaSet[] =>
  sortBy(oldestFirst(sets), (set) => [revisionOf(set)]);

const templateHash = ({ spec, status }: Deployment): string => hashOf(spec.template, status.collisionCount);

export const nameOfNewSet = (deployment: Deployment): string =>
  nameWithHash(deployment.metadata.name, templateHash(deployment));

function hasTemplateOf({ spec: { template } }: Deployment, set: ReplicaSet): boolean {
  const comparable = ({ metadata, spec }: typeof template): unknown => ({
    labels: { ...metadata?.labels, [HASH_LABEL]: undefined },
    annotations: metadata?.annotations,
    spec,
  });
  return set.spec.template !== undefined && sameJson(comparable(template), comparable(set.spec.template));
}

/**
 * The set for the present template. One that was made for it counts even if a webhook has altered its template since,
 * or each new set would be followed by another.
 */
export function findCurrentSet(deployment: Deployment, sets: readonly ReplicaSet[]): ReplicaSet | undefined {
  const matching = oldestFirst(sets).find((set) => hasTemplateOf(deployment, set));
  if (matching) return matching;
  const name = nameOfNewSet(deployment);
  return sets.find(({ metadata }) => metadata.name === name);
}

const isInherited = ([key]: [string, string]): boolean =>
  !key.startsWith('deployment.kubernetes.io/') && key !== 'kubectl.kubernetes.io/last-applied-configuration';

/** The annotations of the current set: the Deployment's own, and a revision above those of all the old sets. */
export function currentAnnotations(
  deployment: Deployment,
  current: ReplicaSet | undefined,
  old: readonly ReplicaSet[],
): Record<string, string> {
  const inherited = Object.fromEntries(Object.entries(deployment.metadata.annotations ?? {}).filter(isInherited));
  const annotations = { ...current?.metadata.annotations, ...inherited };
  const [had, next] = [current ? revisionOf(current) : 0n, (byRevision(old).map(revisionOf).at(-1) ?? 0n) + 1n];
  if (had >= next) return annotations;
  if (had === 0n) return { ...annotations, [REVISION]: String(next) };
  const history = [...(lookUp(annotations, REVISION_HISTORY)?.split(',') ?? []), had].slice(-MAX_REVISION_HISTORY);
  return { ...annotations, [REVISION]: String(next), [REVISION_HISTORY]: history.join(',') };
}

export function draftSet(
  deployment: Deployment,
  replicas: number,
  annotations: Record<string, string>,
): Draft<ReplicaSet> {
  const { template, selector, minReadySeconds } = deployment.spec;
  const hash = { [HASH_LABEL]: templateHash(deployment) };
  const labels = { ...template.metadata?.labels, ...hash };
  return {
    metadata: {
      namespace: deployment.metadata.namespace,
      name: nameOfNewSet(deployment),
      labels,
      annotations,
      ownerReferences: [controlledBy(Deployment, deployment)],
    },
    spec: {
      replicas,
      minReadySeconds,
      selector: { ...selector, matchLabels: { ...selector.matchLabels, ...hash } },
      template: { ...template, metadata: { ...template.metadata, labels } },
    },
  };
}
