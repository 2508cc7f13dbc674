// A pod's spec is all but fixed once it exists. These are the ways in which it may still change.
import { sameJson } from '#api/equal';
import type { Pod } from '#api/kinds';
import { lookUp } from '#api/meta';
import { isSidecar } from '#api/pod-resources';
import type { Container, PodSpec, Toleration } from '#api/types';
import type { PartSubresource } from '../../registry/definition.ts';
import { tolerationIdentity } from '../pod-spec/placement.ts';
import { qosClassOf } from '../pod-spec/resources.ts';
import { checkPodSpec, MIRROR_ANNOTATION } from '../pod-spec/spec.ts';
import { checking, type Field } from '../validation/field.ts';

const CONTAINER_LISTS = ['containers', 'initContainers'] as const;

const FIXED_SPEC =
  'pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`,' +
  '`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),' +
  '`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)';

const mirrorOf = ({ metadata }: Pod): string | undefined => lookUp(metadata.annotations, MIRROR_ANNOTATION);

const sameContainerCounts = (spec: PodSpec, before: PodSpec): boolean =>
  CONTAINER_LISTS.every((list) => spec[list]?.length === before[list]?.length);

export function checkPodUpdate(pod: Field<Pod>, before: Pod): void {
  if (mirrorOf(pod.value) !== mirrorOf(before)) {
    const annotation = pod.at('metadata').at('annotations').child(`[${MIRROR_ANNOTATION}]`);
    annotation.forbidden('may not add, remove or update mirror pod annotation');
  }
  const [spec, old] = [pod.at('spec'), before.spec];
  if (sameJson(spec.value, old)) return;
  for (const list of CONTAINER_LISTS) {
    if (spec.value[list]?.length === old[list]?.length) continue;
    return spec.at(list).forbidden('pod updates may not add or remove containers');
  }
  if ((spec.value.activeDeadlineSeconds ?? Infinity) > (old.activeDeadlineSeconds ?? Infinity)) {
    spec.at('activeDeadlineSeconds').invalid('must be less than or equal to previous value');
  }
  if (!keepsTolerations(spec.value.tolerations, old.tolerations)) {
    spec.at('tolerations').forbidden('existing toleration can not be modified except its tolerationSeconds');
  }
  const gates = new Set(old.schedulingGates?.map(({ name }) => name));
  spec.at('schedulingGates').each((gate) => {
    if (gates.has(gate.value.name)) return;
    gate.at('name').forbidden(`only deletion is allowed, but found new scheduling gate '${gate.value.name}'`);
  });
  const isGated = old.schedulingGates !== undefined;
  if (isGated) checkNarrowedPlacement(spec, old);
  if (!sameJson(fixedPart(spec.value, isGated), fixedPart(old, isGated))) spec.forbidden(FIXED_SPEC);
}

function keepsTolerations(tolerations: Toleration[] = [], before: Toleration[] = []): boolean {
  const kept = new Set(tolerations.map(tolerationIdentity));
  return before.every((toleration) => kept.has(tolerationIdentity(toleration)));
}

/** Whoever holds a scheduling gate may narrow the choice of nodes, but not widen it. */
function checkNarrowedPlacement(spec: Field<PodSpec>, before: PodSpec): void {
  if (!sameJson({ ...spec.value.nodeSelector, ...before.nodeSelector }, spec.value.nodeSelector ?? {})) {
    spec.at('nodeSelector').invalid('only additions to spec.nodeSelector are allowed (no mutations or deletions)');
  }
  const required = 'requiredDuringSchedulingIgnoredDuringExecution';
  const oldTerms = before.affinity?.nodeAffinity?.[required]?.nodeSelectorTerms;
  if (!oldTerms) return;
  const terms = spec.at('affinity').at('nodeAffinity').at(required).at('nodeSelectorTerms');
  if (terms.value?.length !== oldTerms.length)
    return terms.invalid('no additions/deletions to non-empty NodeSelectorTerms list are allowed');
  terms.each((term, index) => {
    const extendsOld = (['matchExpressions', 'matchFields'] as const).every((list) =>
      (oldTerms[index]?.[list] ?? []).every((requirement, at) => sameJson(requirement, term.value[list]?.[at])),
    );
    if (!extendsOld) term.invalid('only additions are allowed (no mutations or deletions)');
  });
}

function fixedPart(spec: PodSpec, isGated: boolean): object {
  const withoutImage = (container: Container): Container => ({ ...container, image: undefined });
  return {
    ...spec,
    containers: spec.containers.map(withoutImage),
    initContainers: spec.initContainers?.map(withoutImage),
    activeDeadlineSeconds: undefined,
    tolerations: undefined,
    schedulingGates: undefined,
    ...(isGated && { nodeSelector: undefined, affinity: { ...spec.affinity, nodeAffinity: undefined } }),
  };
}

export const ephemeralContainers: PartSubresource<Pod> = {
  type: 'part',
  owns: ['spec'],
  take(pod, sent) {
    pod.spec.ephemeralContainers = sent.spec.ephemeralContainers;
  },
  validate: checking((pod, before) => {
    checkPodSpec(pod.at('spec'));
    if (mirrorOf(before) !== undefined) return pod.forbidden('static pods do not support ephemeral containers');
    const containers = pod.at('spec').at('ephemeralContainers');
    const byName = new Map(containers.value?.map((container) => [container.name, container]));
    for (const old of before.spec.ephemeralContainers ?? []) {
      if (sameJson(byName.get(old.name), old)) continue;
      containers.forbidden(`existing ephemeral containers "${old.name}" may not be removed or changed`);
    }
  }),
};

export const resize: PartSubresource<Pod> = {
  type: 'part',
  owns: ['spec'],
  take({ spec }, sent) {
    for (const list of CONTAINER_LISTS) {
      const wanted = sent.spec[list];
      const isSameList = sameJson(
        wanted?.map(({ name }) => name),
        spec[list]?.map(({ name }) => name),
      );
      // A different list is taken whole, for validation to refuse.
      if (!isSameList) spec[list] = wanted ?? [];
      else
        spec[list]?.forEach((container, index) => {
          container.resources = wanted?.[index]?.resources;
          container.resizePolicy = wanted?.[index]?.resizePolicy;
        });
    }
  },
  validate: checking((pod, before) => {
    const spec = pod.at('spec');
    checkPodSpec(spec);
    if (mirrorOf(before) !== undefined) return pod.forbidden('static pods cannot be resized');
    if (before.spec.resources) return pod.forbidden('pods with pod-level resources cannot be resized');
    if (qosClassOf(spec.value) !== before.status.qosClass) {
      spec.holding(qosClassOf(spec.value)).invalid('Pod QOS Class may not change as a result of resizing');
    }
    if (!sameContainerCounts(spec.value, before.spec))
      return spec.forbidden('containers may not be added or removed on resize');
    for (const list of CONTAINER_LISTS) {
      spec.at(list).each((container, index) => {
        const old = before.spec[list]?.[index];
        if (old) checkResizedContainer(spec, container, old, list === 'containers' || isSidecar(old));
      });
    }
  }),
};

function checkResizedContainer(
  spec: Field<PodSpec>,
  container: Field<Container>,
  before: Container,
  keepsRunning: boolean,
): void {
  const { name, resources } = container.value;
  if (name !== before.name)
    return container.at('name').forbidden('containers may not be renamed or reordered on resize');
  if (sameJson(resources, before.resources)) return;
  if (!keepsRunning) return spec.forbidden('resources for non-sidecar init containers are immutable');
  for (const side of ['requests', 'limits'] as const) {
    if (['cpu', 'memory'].some((resource) => before.resources?.[side]?.[resource] && !resources?.[side]?.[resource])) {
      container.at('resources').at(side).forbidden(`resource ${side} cannot be removed`);
    }
  }
  const others = ({ resources: { requests, limits, claims } = {} }: Container): unknown => [
    claims,
    ...[requests, limits].map((list) => ({ ...list, cpu: undefined, memory: undefined })),
  ];
  if (!sameJson(others(container.value), others(before))) spec.forbidden('only cpu and memory resources are mutable');
}
