import { qualifiedNameProblems } from '#api/names';
import type { Condition } from '#api/types';
import type { Field } from './field.ts';
import { matching } from './formats.ts';

const reasonProblems = matching(
  /^[A-Za-z](?:[\w,:]*\w)?$/,
  "a condition reason must start with a letter, consist of alphanumeric characters or '_,:', and not end with ',' or ':'",
);

/** For the conditions that newer kinds share. Older kinds each have their own, which are not checked. */
export function checkConditions(conditions: Field<Condition[] | undefined>): void {
  const types = new Set<string>();
  conditions.each((condition) => {
    condition.at('type').is(qualifiedNameProblems).unique(types);
    condition.at('status').oneOf('False', 'True', 'Unknown');
    condition.at('observedGeneration').atLeast(0);
    condition.at('lastTransitionTime').required();
    condition.at('reason').required().is(reasonProblems).maxBytes(1024);
    condition.at('message').maxBytes(32 * 1024);
  });
}
