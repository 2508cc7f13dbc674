import type { Kind, KubeObject } from '#api/kind';
import { patch, type Write } from '#client/plan';

export const hasFinalizer = ({ metadata }: KubeObject, finalizer: string): boolean =>
  metadata.finalizers?.includes(finalizer) ?? false;

export const addFinalizer = (kind: Kind, object: KubeObject, finalizer: string): Write =>
  patch(kind, object, { metadata: { finalizers: [finalizer] } });

export const dropFinalizer = (kind: Kind, object: KubeObject, finalizer: string): Write =>
  patch(kind, object, { metadata: { '$deleteFromPrimitiveList/finalizers': [finalizer] } });
