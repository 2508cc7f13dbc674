import type { NodeSelector, NodeSelectorTerm, Pod } from '#api/types';
import { hasLabels, type Labels, meetsRequirement } from './label-selector.ts';

/** As much of a Node as a selector can see. */
export interface LabelledNode {
  readonly metadata: { readonly name: string; readonly labels?: Labels };
}

/** Unlike an empty label selector, an empty term matches no node. */
export function matchesNodeTerm(term: NodeSelectorTerm, { metadata }: LabelledNode): boolean {
  const { matchExpressions = [], matchFields = [] } = term;
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((requirement) => meetsRequirement(requirement, metadata.labels)) &&
    matchFields.every((requirement) => meetsRequirement(requirement, { 'metadata.name': metadata.name }))
  );
}

/** One matching term is enough. An absent selector allows every node. */
export const matchesNodeSelector = (selector: NodeSelector | undefined, node: LabelledNode): boolean =>
  selector?.nodeSelectorTerms.some((term) => matchesNodeTerm(term, node)) ?? true;

/** Whether both the pod's `nodeSelector` and its required node affinity allow the node. */
export function podSelectsNode({ spec }: Pick<Pod, 'spec'>, node: LabelledNode): boolean {
  const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return hasLabels(spec.nodeSelector, node.metadata.labels) && matchesNodeSelector(required, node);
}
