// What the kinds that keep pods running have in common.
import { selects } from '#api/label-selector';
import type { LabelSelector, PodTemplateSpec } from '#api/types';
import type { Column } from '../../registry/definition.ts';
import { containerColumns, showSelector, wideColumn } from '../columns.ts';
import { checkPodTemplate } from '../pod-spec/spec.ts';
import { podSpecWarnings } from '../pod-spec/warnings.ts';
import type { Field } from '../validation/field.ts';
import { checkLabelSelector, isEmptySelector } from '../validation/selectors.ts';

interface WorkloadSpec {
  selector?: LabelSelector;
  template?: PodTemplateSpec;
  replicas?: number;
  minReadySeconds?: number;
  revisionHistoryLimit?: number;
}

export const REPLICA_SCALE = { desired: 'spec.replicas', observed: 'status.replicas', selector: 'spec.selector' };

/** Pods that miss the selector are never counted, so they would be created without end. */
export function checkSelectsTemplate(template: Field<PodTemplateSpec>, selector: LabelSelector | undefined): void {
  const labels = template.at('metadata').at('labels');
  if (!selects(selector, labels.value)) labels.invalid('`selector` does not match template `labels`');
}

/** Its pods are meant to run for ever, so nothing in the template may end them. */
export function checkLastingTemplate(template: Field<PodTemplateSpec>, kind: string): void {
  checkPodTemplate(template);
  template.at('spec').at('restartPolicy').oneOf('Always');
  template.at('spec').at('activeDeadlineSeconds').absent(`activeDeadlineSeconds in ${kind} is not Supported`);
}

export function checkWorkload(spec: Field<WorkloadSpec>, kind: string): void {
  spec.at('replicas').atLeast(0);
  spec.at('minReadySeconds').atLeast(0);
  spec.at('revisionHistoryLimit').atLeast(0);
  const selector = spec.at('selector');
  const faultsBefore = spec.faultCount;
  checkLabelSelector(selector);
  if (spec.faultCount > faultsBefore) return selector.invalid('invalid label selector');
  selector.required().must((set) => !isEmptySelector(set), `empty selector is invalid for ${kind}`);
  spec.at('template').ifSet((template) => {
    checkSelectsTemplate(template, selector.value);
    checkLastingTemplate(template, kind);
  });
}

/** No count is negative, and none of the `parts` is more than all the replicas. */
export function checkCounts(status: Field<object>, ...parts: string[]): void {
  const counts = new Map(
    Object.entries(status.value).filter(([, value]) => typeof value === 'number') as [string, number][],
  );
  const count = (name: string): number => counts.get(name) ?? 0;
  for (const [name, value] of counts) status.child(name, value).atLeast(0);
  const checkWithin = (part: string, whole: string): void => {
    if (count(part) > count(whole)) status.child(part, count(part)).invalid(`cannot be greater than status.${whole}`);
  };
  for (const part of parts) checkWithin(part, 'replicas');
  if (parts.includes('availableReplicas')) checkWithin('availableReplicas', 'readyReplicas');
}

export const templateWarnings = ({ spec }: { spec: { template?: PodTemplateSpec } }): string[] =>
  spec.template ? podSpecWarnings(spec.template.spec, 'spec.template.spec') : [];

export const templateColumns: Column<{ spec: WorkloadSpec }>[] = [
  ...containerColumns(({ spec }: { spec: WorkloadSpec }) => spec.template?.spec),
  wideColumn('Selector', ({ spec }) => showSelector(spec.selector)),
];
