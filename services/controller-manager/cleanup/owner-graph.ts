import { sameJson } from '#api/equal';
import type { Kind, KubeObject } from '#api/kind';
import { isDeleting } from '#api/meta';
import type { OwnerReference } from '#api/types';
import { hasFinalizer } from '../finalizers.ts';

export const ORPHAN = 'orphan';
export const FOREGROUND = 'foregroundDeletion';

export interface Vertex {
  readonly kind: Kind;
  readonly object: KubeObject;
}

export const ownersOf = (object: KubeObject | undefined): OwnerReference[] => object?.metadata.ownerReferences ?? [];

/** It has been deleted in the foreground, and stays until its dependents are gone. */
export const awaitsDependents = (object: KubeObject): boolean => isDeleting(object) && hasFinalizer(object, FOREGROUND);

/** Who owns whom, by uid. */
export class OwnerGraph {
  readonly #vertices = new Map<string, Vertex>();
  /** An owner need not be among the vertices: it may be gone, or not have been heard of yet. */
  readonly #dependents = new Map<string, Set<string>>();

  get(uid: string): Vertex | undefined {
    return this.#vertices.get(uid);
  }

  *dependentsOf(uid: string): Generator<Vertex> {
    for (const dependent of this.#dependents.get(uid) ?? []) {
      const vertex = this.#vertices.get(dependent);
      if (vertex) yield vertex;
    }
  }

  someDependent(uid: string, test: (dependent: KubeObject) => boolean): boolean {
    for (const { object } of this.dependentsOf(uid)) if (test(object)) return true;
    return false;
  }

  /** Takes in a change, and returns the uids of the objects whose fate it may have changed. */
  apply(kind: Kind, now: KubeObject | undefined, before: KubeObject | undefined): string[] {
    const { uid = '' } = (now ?? before)?.metadata ?? {};
    if (now) this.#vertices.set(uid, { kind, object: now });
    else this.#vertices.delete(uid);

    const affected: string[] = [];
    if (!sameJson(ownersOf(now), ownersOf(before))) {
      for (const owner of ownersOf(before)) this.#unlink(owner.uid, uid);
      for (const owner of ownersOf(now)) this.#link(owner.uid, uid);
      affected.push(...ownersOf(before).flatMap((owner) => (this.#isWaiting(owner.uid) ? [owner.uid] : [])));
    }
    if (now && this.#needsALook(now)) affected.push(uid);
    const letsGo = !now || (awaitsDependents(now) && !(before && awaitsDependents(before)));
    return letsGo ? [...affected, ...(this.#dependents.get(uid) ?? [])] : affected;
  }

  #needsALook(object: KubeObject): boolean {
    if (isDeleting(object)) return hasFinalizer(object, ORPHAN) || hasFinalizer(object, FOREGROUND);
    return ownersOf(object).some(({ uid }) => {
      const owner = this.#vertices.get(uid)?.object;
      return !owner || isDeleting(owner) || owner.metadata.namespace !== object.metadata.namespace;
    });
  }

  #isWaiting(uid: string): boolean {
    const vertex = this.#vertices.get(uid);
    return vertex !== undefined && awaitsDependents(vertex.object);
  }

  #link(owner: string, dependent: string): void {
    this.#dependents.set(owner, (this.#dependents.get(owner) ?? new Set<string>()).add(dependent));
  }

  #unlink(owner: string, dependent: string): void {
    this.#dependents.get(owner)?.delete(dependent);
    if (this.#dependents.get(owner)?.size === 0) this.#dependents.delete(owner);
  }
}
