import type { ObjectMeta, StoredMeta } from '#api/types';

/** An object as the apiserver returns it. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: StoredMeta;
}

/** Where objects of type `T` are served. `#api/kinds` has one for each built-in kind. */
export interface Kind<T extends KubeObject = KubeObject> {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly resource: string;
  readonly namespaced: boolean;
  /** Never set: it only carries `T`, so that passing a kind tells the compiler the objects' type. */
  readonly type?: T;
}

/** An object as a client writes it, before the apiserver has filled in the rest. */
export type Draft<T extends KubeObject> = Omit<T, 'apiVersion' | 'kind' | 'metadata' | 'status'> &
  Partial<Pick<T, Extract<keyof T, 'apiVersion' | 'kind' | 'status'>>> & { metadata: ObjectMeta };

export function apiVersionOf({ group, version }: { readonly group: string; readonly version: string }): string {
  return group === '' ? version : `${group}/${version}`;
}
