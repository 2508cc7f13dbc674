import { Pod, PriorityClass } from '#api/kinds';
import type { Apiserver } from '../../apiserver.ts';
import { andThen, findCurrent } from '../../in-order.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import { CREATE, CREATE_OR_UPDATE, type Hook, mutating, refuse, validating } from '../plugin.ts';

function applyClass({ spec }: Pod, priorityClass: PriorityClass | undefined, admission: AdmissionRequest): void {
  const { value = 0, preemptionPolicy = 'PreemptLowerPriority' } = priorityClass ?? {};
  if ((spec.priority ?? value) !== value) {
    throw refuse(
      admission,
      `the integer value of priority (${spec.priority}) must not be provided in pod spec; its PriorityClass gives ${value}`,
    );
  }
  if ((spec.preemptionPolicy ?? preemptionPolicy) !== preemptionPolicy) {
    throw refuse(
      admission,
      `preemptionPolicy (${spec.preemptionPolicy}) must not be provided in pod spec; its PriorityClass gives ${preemptionPolicy}`,
    );
  }
  if (priorityClass) spec.priorityClassName = priorityClass.metadata.name;
  spec.priority = value;
  spec.preemptionPolicy = preemptionPolicy;
}

/** Turns a pod's priorityClassName into the number that the scheduler and the kubelet go by. */
export function priority({ storage }: Apiserver): Hook[] {
  const classes = storage.mirror(PriorityClass);
  // Two creates that race can leave two defaults. Then the lower one counts.
  const defaultClass = (): PriorityClass | undefined =>
    classes
      .list()
      .filter(({ globalDefault }) => globalDefault)
      .sort((one, other) => one.value - other.value)[0];

  return [
    mutating(Pod, CREATE, (pod, admission) => {
      const name = pod.spec.priorityClassName;
      if (!name) return applyClass(pod, defaultClass(), admission);
      return andThen(
        findCurrent(storage, () => classes.get(name)),
        (found) => {
          if (!found) throw refuse(admission, `no PriorityClass with name ${name} was found`);
          applyClass(pod, found, admission);
        },
      );
    }),
    mutating(Pod, { operations: ['UPDATE'] }, ({ spec }, { before }) => {
      spec.priority ??= before?.spec.priority;
      spec.preemptionPolicy ??= before?.spec.preemptionPolicy;
    }),
    validating(PriorityClass, CREATE_OR_UPDATE, ({ globalDefault, metadata }, admission) => {
      const current = defaultClass()?.metadata.name;
      if (!globalDefault || current === undefined || current === metadata.name) return;
      throw refuse(admission, `PriorityClass ${current} is already marked as default. Only one default can exist`);
    }),
  ];
}
