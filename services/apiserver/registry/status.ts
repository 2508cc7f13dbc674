import type { KubeObject } from '#api/kind';
import type { PartSubresource, ResourceDefinition } from './definition.ts';

export type WithStatus = KubeObject & { status?: unknown };

export function statusSubresource({ status, custom }: ResourceDefinition): PartSubresource<KubeObject> {
  return {
    type: 'part',
    owns: custom ? ['status'] : ['metadata', 'status'],
    take(object: WithStatus, sent: WithStatus, context) {
      const before = { ...object };
      object.status = sent.status;
      // Controllers and kubelets rely on writing these along with the status of a built-in kind.
      const { labels, annotations, finalizers } = sent.metadata;
      if (!custom) object.metadata = { ...object.metadata, labels, annotations, finalizers };
      status?.prepare?.(object, before, context);
    },
    validate: (object, before, context) => status?.validate?.(object, before, context) ?? [],
  };
}
