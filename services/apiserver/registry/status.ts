import type { KubeObject } from '#api/kind';
import type { PartSubresource, ResourceDefinition } from './definition.ts';

export type WithStatus = KubeObject & { status?: unknown };

/** Controllers and kubelets rely on writing these along with the status of a built-in kind. */
export function takeMetadata(object: KubeObject, sent: KubeObject): void {
  const { labels, annotations, finalizers } = sent.metadata;
  object.metadata = { ...object.metadata, labels, annotations, finalizers };
}

export function statusSubresource({ status, custom }: ResourceDefinition): PartSubresource<KubeObject> {
  return {
    type: 'part',
    owns: custom ? ['status'] : ['metadata', 'status'],
    take(object: WithStatus, sent: WithStatus, context) {
      const before = { ...object };
      object.status = sent.status;
      if (!custom) takeMetadata(object, sent);
      status?.prepare?.(object, before, context);
    },
    validate: (object, before, context) => status?.validate?.(object, before, context) ?? [],
  };
}
