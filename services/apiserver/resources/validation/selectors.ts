import { labelErrors } from '#api/label-validation';
import { dnsSubdomainProblems, labelValueProblems, qualifiedNameProblems } from '#api/names';
import type {
  LabelSelector,
  LabelSelectorRequirement,
  NodeSelector,
  NodeSelectorRequirement,
  NodeSelectorTerm,
} from '#api/types';
import type { Field } from './field.ts';

export const checkLabels = (labels: Field<Record<string, string> | undefined>): void => labels.reportFrom(labelErrors);

export const isEmptySelector = ({ matchLabels, matchExpressions }: LabelSelector): boolean =>
  matchLabels === undefined && matchExpressions === undefined;

export function checkLabelSelector(selector: Field<LabelSelector | undefined>): void {
  checkLabels(selector.at('matchLabels'));
  selector.at('matchExpressions').each((requirement) => checkRequirement(requirement, false));
}

function checkRequirement(
  requirement: Field<LabelSelectorRequirement>,
  mayCompare: boolean,
  isPreference = false,
): void {
  const { operator } = requirement.value;
  const values = requirement.at('values');
  if (operator === 'In' || operator === 'NotIn') {
    values.required("must be specified when `operator` is 'In' or 'NotIn'");
  } else if (operator === 'Exists' || operator === 'DoesNotExist') {
    values.absent("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
  } else if (!mayCompare || (operator !== 'Gt' && operator !== 'Lt')) {
    requirement.at('operator').invalid('not a valid selector operator');
  } else if (values.value?.length !== 1) {
    values.missing("must be specified single value when `operator` is 'Lt' or 'Gt'");
  }
  requirement.at('key').is(qualifiedNameProblems);
  if (!isPreference) values.each((value) => value.is(labelValueProblems));
}

function checkFieldRequirement(requirement: Field<NodeSelectorRequirement>): void {
  const { key, operator, values } = requirement.value;
  if (operator !== 'In' && operator !== 'NotIn') requirement.at('operator').invalid('not a valid selector operator');
  else if (values?.length !== 1) requirement.at('values').missing('must be only one value for a node field selector');
  if (key !== 'metadata.name') requirement.at('key').invalid('not a valid field selector key');
  else requirement.at('values').each((value) => value.is(dnsSubdomainProblems));
}

export function checkNodeSelectorTerm(term: Field<NodeSelectorTerm>, isPreference = false): void {
  term.at('matchExpressions').each((requirement) => checkRequirement(requirement, true, isPreference));
  term.at('matchFields').each(checkFieldRequirement);
}

export function checkNodeSelector(selector: Field<NodeSelector>): void {
  selector
    .at('nodeSelectorTerms')
    .required('must have at least one node selector term')
    .each((term) => checkNodeSelectorTerm(term));
}
