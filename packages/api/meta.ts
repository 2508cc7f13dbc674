import type { ObjectMeta, OwnerReference } from '#api/types';
import { apiVersionOf, type Kind, type KubeObject } from './kind.ts';

/** Names an object of a known kind. An object's `metadata` is one. */
export interface ObjectRef {
  readonly namespace?: string;
  readonly name: string;
}

/** `namespace/name`, or `name` for an object outside namespaces. */
export const keyOf = ({ namespace, name }: ObjectRef): string => (namespace ? `${namespace}/${name}` : name);

export function refOfKey(key: string): ObjectRef {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

/** `Pod/default/web`: how logs and the timeline name an object. */
export const describeObject = ({ kind, metadata }: KubeObject): string => `${kind}/${keyOf(metadata)}`;

export const isDeleting = ({ metadata }: { metadata: ObjectMeta }): boolean => metadata.deletionTimestamp !== undefined;

export const controllerOf = ({ metadata }: { metadata: ObjectMeta }): OwnerReference | undefined =>
  metadata.ownerReferences?.find((owner) => owner.controller);

export function controlledBy(kind: Kind, { metadata: { name, uid } }: KubeObject): OwnerReference {
  return { apiVersion: apiVersionOf(kind), kind: kind.kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** Reads a map whose keys are the user's, where `constructor` must not find Object's. */
export const lookUp = <V>(map: Readonly<Record<string, V>> | undefined, key: string): V | undefined =>
  map !== undefined && Object.hasOwn(map, key) ? map[key] : undefined;
