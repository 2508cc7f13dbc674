import { PriorityClass } from '#api/kinds';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, countColumn, textColumn } from '../columns.ts';
import { checkPreemptionPolicy } from '../pod-spec/placement.ts';
import { checking } from '../validation/field.ts';

const MAX_USER_PRIORITY = 1_000_000_000;

/** Every cluster has these, and they outrank any that a user can make. */
export const SYSTEM_PRIORITIES = new Map([
  ['system-cluster-critical', 2 * MAX_USER_PRIORITY],
  ['system-node-critical', 2 * MAX_USER_PRIORITY + 1000],
]);

export const priorityClasses = defineResource(PriorityClass, {
  shortNames: ['pc'],
  generation: true,
  applyDefaults(priorityClass) {
    priorityClass.preemptionPolicy ??= 'PreemptLowerPriority';
  },
  validate: checking((priorityClass, before) => {
    const { metadata, value, globalDefault } = priorityClass.value;
    if (metadata.name?.startsWith('system-')) {
      const isKnown = SYSTEM_PRIORITIES.get(metadata.name) === value && !globalDefault;
      if (!isKnown)
        priorityClass
          .at('metadata')
          .at('name')
          .forbidden("priority class names with 'system-' prefix are reserved for system use only");
    } else if (value > MAX_USER_PRIORITY) {
      priorityClass.at('value').forbidden(`maximum allowed value of a user defined priority is ${MAX_USER_PRIORITY}`);
    }
    if (!before) checkPreemptionPolicy(priorityClass.at('preemptionPolicy'));
    if (before && value !== before.value) priorityClass.at('value').forbidden('may not be changed in an update.');
  }),
  immutable: ['preemptionPolicy'],
  columns: [
    countColumn('Value', ({ value }) => value),
    { name: 'Global-Default', type: 'boolean', cell: ({ globalDefault = false }) => globalDefault },
    ageColumn,
    textColumn('PreemptionPolicy', ({ preemptionPolicy = '' }) => preemptionPolicy),
  ],
});
