import type { EphemeralContainer, Pod } from '#api/types';

/**
 * - `init` runs to completion before the next container starts.
 * - `sidecar` is an init container that stays: the next starts once it has started, and it is stopped last.
 * - `app` containers decide the pod's phase.
 * - `ephemeral` is added later, for debugging, and runs once.
 */
export type Role = 'init' | 'sidecar' | 'app' | 'ephemeral';

/** A container of any role. An ephemeral container has all the fields of the others, and one more. */
export type AnyContainer = EphemeralContainer;

export interface Member {
  readonly container: AnyContainer;
  readonly role: Role;
}

/** All of a pod's containers, in the order in which they start. */
export function membersOf({ spec }: Pod): Member[] {
  return [
    ...(spec.initContainers ?? []).map((container): Member => ({
      container,
      role: container.restartPolicy === 'Always' ? 'sidecar' : 'init',
    })),
    ...spec.containers.map((container): Member => ({ container, role: 'app' })),
    ...(spec.ephemeralContainers ?? []).map((container): Member => ({ container, role: 'ephemeral' })),
  ];
}

export const startsBeforeApps = ({ role }: Member): boolean => role === 'init' || role === 'sidecar';

/** How events refer to a container. */
export function fieldPathOf(member: Member): string {
  const list = {
    init: 'initContainers',
    sidecar: 'initContainers',
    app: 'containers',
    ephemeral: 'ephemeralContainers',
  };
  return `spec.${list[member.role]}{${member.container.name}}`;
}
