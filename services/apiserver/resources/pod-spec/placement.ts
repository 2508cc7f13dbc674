import { lookUp } from '#api/meta';
import { dnsLabelProblems, labelValueProblems, qualifiedNameProblems } from '#api/names';
import type {
  Affinity,
  LabelSelector,
  Pod,
  PodAffinity,
  PodAffinityTerm,
  PodSpec,
  Toleration,
  TopologySpreadConstraint,
} from '#api/types';
import type { Field } from '../validation/field.ts';
import { checkLabels, checkLabelSelector, checkNodeSelector, checkNodeSelectorTerm } from '../validation/selectors.ts';

export const TAINT_EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'];
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

/** What it tolerates, whatever for how long. */
export const tolerationIdentity = ({ key, operator, value, effect }: Toleration): string =>
  JSON.stringify([key, operator, value, effect]);

export function checkToleration(toleration: Field<Toleration>): void {
  const { key, value = '', effect, tolerationSeconds } = toleration.value;
  const operator = toleration.at('operator');
  toleration.at('key').is(qualifiedNameProblems);
  toleration.at('effect').oneOf(...TAINT_EFFECTS);
  operator.oneOf('Equal', 'Exists');
  if (operator.value === 'Exists') {
    if (value !== '') operator.invalid("value must be empty when `operator` is 'Exists'");
  } else {
    if (key === undefined) operator.invalid('operator must be Exists when `key` is empty');
    if ((operator.value ?? 'Equal') === 'Equal') operator.holding(value).is(labelValueProblems);
  }
  if (tolerationSeconds !== undefined && effect !== 'NoExecute') {
    toleration.at('effect').invalid("effect must be 'NoExecute' when `tolerationSeconds` is set");
  }
}

function checkLabelKeys(keys: Field<string[] | undefined>, selector: LabelSelector | undefined): void {
  if (selector === undefined) keys.absent('must not be specified when labelSelector is not set');
  else keys.each((key) => key.is(qualifiedNameProblems));
}

/** A pod's own key appears in its selector once, where it was pinned. Twice means that the user wrote it there too. */
function checkPinnedOnce(term: Field<Pick<PodAffinityTerm, 'labelSelector' | 'matchLabelKeys'>>): void {
  const { labelSelector: { matchLabels = {}, matchExpressions = [] } = {}, matchLabelKeys = [] } = term.value;
  const indexes = new Map(matchLabelKeys.map((key, index) => [key, index]));
  const seen = new Set(Object.keys(matchLabels));
  for (const { key } of matchExpressions) {
    const index = indexes.get(key);
    if (index !== undefined && seen.has(key))
      term.child(index, key).invalid('exists in both matchLabelKeys and labelSelector');
    seen.add(key);
  }
}

function checkAffinityTerm(term: Field<PodAffinityTerm>): void {
  checkLabelSelector(term.at('labelSelector'));
  checkLabelSelector(term.at('namespaceSelector'));
  for (const name of term.value.namespaces ?? []) term.child('namespace', name).is(dnsLabelProblems);
  checkLabelKeys(term.at('matchLabelKeys'), term.value.labelSelector);
  checkLabelKeys(term.at('mismatchLabelKeys'), term.value.labelSelector);
  const mismatched = new Set(term.value.mismatchLabelKeys);
  term.at('matchLabelKeys').each((key) => {
    if (mismatched.has(key.value)) key.invalid('exists in both matchLabelKeys and mismatchLabelKeys');
  });
  checkPinnedOnce(term);
  term.at('topologyKey').is(qualifiedNameProblems).required('can not be empty');
}

function checkPodAffinity(affinity: Field<PodAffinity | undefined>): void {
  affinity.at(REQUIRED).each(checkAffinityTerm);
  affinity.at(PREFERRED).each((weighted) => {
    weighted.at('weight').between(1, 100);
    checkAffinityTerm(weighted.at('podAffinityTerm'));
  });
}

function checkAffinity(affinity: Field<Affinity>): void {
  const toNodes = affinity.at('nodeAffinity');
  toNodes.at(REQUIRED).ifSet(checkNodeSelector);
  toNodes.at(PREFERRED).each((weighted) => {
    weighted.at('weight').between(1, 100);
    checkNodeSelectorTerm(weighted.at('preference'), true);
  });
  checkPodAffinity(affinity.at('podAffinity'));
  checkPodAffinity(affinity.at('podAntiAffinity'));
}

function checkSpread(constraints: Field<TopologySpreadConstraint[]>): void {
  const pairs = constraints.value.map(({ topologyKey, whenUnsatisfiable }) => `{${topologyKey}, ${whenUnsatisfiable}}`);
  const lastIndexes = new Map(pairs.map((pair, index) => [pair, index]));
  constraints.each((constraint, index) => {
    const pair = pairs[index] ?? '';
    if (lastIndexes.get(pair) !== index) constraint.child('{topologyKey, whenUnsatisfiable}', pair).duplicate();
    constraint.at('maxSkew').atLeast(1);
    constraint.at('topologyKey').required('can not be empty');
    constraint.at('whenUnsatisfiable').oneOf('DoNotSchedule', 'ScheduleAnyway');
    constraint.at('minDomains').atLeast(1);
    if (constraint.value.whenUnsatisfiable !== 'DoNotSchedule') {
      constraint.at('minDomains').unchanged(undefined, 'can only use minDomains if whenUnsatisfiable=DoNotSchedule');
    }
    constraint.at('nodeAffinityPolicy').oneOf('Honor', 'Ignore');
    constraint.at('nodeTaintsPolicy').oneOf('Honor', 'Ignore');
    checkLabelKeys(constraint.at('matchLabelKeys'), constraint.value.labelSelector);
    checkLabelSelector(constraint.at('labelSelector'));
    checkPinnedOnce(constraint);
  });
}

/** The fields that the scheduler reads. */
export function checkPlacement(spec: Field<PodSpec>): void {
  checkLabels(spec.at('nodeSelector'));
  spec.at('affinity').ifSet(checkAffinity);
  spec.at('tolerations').each(checkToleration);
  spec.at('topologySpreadConstraints').ifSet(checkSpread);
  spec.at('preemptionPolicy').ifSet(checkPreemptionPolicy);
  spec.at('schedulingGates').ifSet((gates) => {
    const names = new Set<string>();
    gates.each((gate) => gate.holding(gate.value.name).is(qualifiedNameProblems).unique(names));
  });
}

export const checkPreemptionPolicy = (policy: Field<string | undefined>): void =>
  policy.required().oneOf('PreemptLowerPriority', 'Never');

/** Writes the new pod's own values for `matchLabelKeys` into its selectors, so that later relabelling moves nothing. */
export function pinLabelKeys({ metadata, spec }: Pod): void {
  if (!spec.affinity && !spec.topologySpreadConstraints) return;
  const terms: Pick<PodAffinityTerm, 'labelSelector' | 'matchLabelKeys' | 'mismatchLabelKeys'>[] = [
    ...[spec.affinity?.podAffinity, spec.affinity?.podAntiAffinity].flatMap((affinity) => [
      ...(affinity?.[REQUIRED] ?? []),
      ...(affinity?.[PREFERRED] ?? []).map(({ podAffinityTerm }) => podAffinityTerm),
    ]),
    ...(spec.topologySpreadConstraints ?? []),
  ];
  for (const { labelSelector, matchLabelKeys = [], mismatchLabelKeys = [] } of terms) {
    const pin = (key: string, operator: string): void => {
      const value = lookUp(metadata.labels, key);
      if (labelSelector && value !== undefined)
        (labelSelector.matchExpressions ??= []).push({ key, operator, values: [value] });
    };
    for (const key of matchLabelKeys) pin(key, 'In');
    for (const key of mismatchLabelKeys) pin(key, 'NotIn');
  }
}
