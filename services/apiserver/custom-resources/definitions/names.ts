// Within a group, two definitions may not share a name. The first to ask holds it, as a claim in its own transaction.
import { conditionHolds, withCondition } from '#api/conditions';
import type {
  CustomResourceDefinition,
  CustomResourceDefinitionNames,
  CustomResourceDefinitionStatus,
} from '#api/types';

interface Name {
  readonly text: string;
  readonly claim: string;
  /** The reason in the condition when it is taken. */
  readonly conflict: string;
}

function namesIn(group: string, names: CustomResourceDefinitionNames | undefined): Name[] {
  const entries = (space: string, conflict: string, ...texts: (string | undefined)[]): Name[] =>
    texts.flatMap((text) => (text ? [{ text, claim: `custom-${space}/${group}/${text}`, conflict }] : []));
  return [
    ...entries('resource', 'PluralConflict', names?.plural),
    ...entries('resource', 'SingularConflict', names?.singular),
    ...entries('resource', 'ShortNamesConflict', ...(names?.shortNames ?? [])),
    ...entries('kind', 'KindConflict', names?.kind),
    ...entries('kind', 'ListKindConflict', names?.listKind),
  ];
}

export function claimsOf({ spec, status }: CustomResourceDefinition): string[] {
  return namesIn(spec.group, status.acceptedNames).map(({ claim }) => claim);
}

export const isEstablished = ({ status }: CustomResourceDefinition): boolean =>
  conditionHolds(status.conditions, 'Established');

/**
 * The status with the names accepted, all together or not at all. Upstream has controllers for this. Here it is part of
 * the write, so a kind is served from the moment that its definition exists.
 */
export function withNamesDecided(
  { spec, status }: CustomResourceDefinition,
  before: CustomResourceDefinition | undefined,
  isTaken: (claim: string) => boolean,
  nowMs: number,
): CustomResourceDefinitionStatus {
  const held = new Set(before && claimsOf(before));
  const taken = namesIn(spec.group, spec.names).findLast(({ claim }) => !held.has(claim) && isTaken(claim));
  const accepted = taken
    ? { status: 'False', reason: taken.conflict, message: `"${taken.text}" is already in use` }
    : { status: 'True', reason: 'NoConflicts', message: 'no conflicts found' };
  const established =
    taken && !(before && isEstablished(before))
      ? { status: 'False', reason: 'NotAccepted', message: 'not all names are accepted' }
      : { status: 'True', reason: 'InitialNamesAccepted', message: 'the initial names have been accepted' };
  const conditions = withCondition(status.conditions, { type: 'NamesAccepted', ...accepted }, nowMs);
  return {
    ...status,
    acceptedNames: taken ? before?.status.acceptedNames : spec.names,
    conditions: withCondition(conditions, { type: 'Established', ...established }, nowMs),
  };
}
