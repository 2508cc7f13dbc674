import { sameJson } from '#api/equal';
import { Pod, RuntimeClass } from '#api/kinds';
import { lookUp } from '#api/meta';
import type { Apiserver } from '../../apiserver.ts';
import { findCurrent } from '../../in-order.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import { CREATE, type Hook, mutating, refuse, validating } from '../plugin.ts';

/** Gives a pod its runtime's overhead, and steers it to the nodes that have that runtime. */
export function runtimeClass({ storage }: Apiserver): Hook[] {
  async function applyClass({ spec }: Pod, name: string, admission: AdmissionRequest): Promise<void> {
    const found = await findCurrent(storage, () => storage.get(RuntimeClass, { name }));
    if (!found) throw refuse(admission, `pod rejected: RuntimeClass "${name}" not found`);
    const { nodeSelector, tolerations = [] } = found.scheduling ?? {};
    for (const [key, value] of Object.entries(nodeSelector ?? {})) {
      const own = lookUp(spec.nodeSelector, key) ?? value;
      if (own === value) continue;
      throw refuse(
        admission,
        `conflict: runtimeClass.scheduling.nodeSelector[${key}] = ${value}; pod.spec.nodeSelector[${key}] = ${own}`,
      );
    }
    spec.overhead ??= found.overhead?.podFixed;
    if (nodeSelector) spec.nodeSelector = { ...spec.nodeSelector, ...nodeSelector };
    for (const toleration of tolerations) {
      if (!spec.tolerations?.some((own) => sameJson(own, toleration))) (spec.tolerations ??= []).push(toleration);
    }
  }

  return [
    mutating(Pod, CREATE, (pod, admission) =>
      pod.spec.runtimeClassName ? applyClass(pod, pod.spec.runtimeClassName, admission) : undefined,
    ),
    validating(Pod, CREATE, ({ spec: { runtimeClassName: name, overhead } }, admission) => {
      const due = name ? storage.get(RuntimeClass, { name })?.overhead?.podFixed : undefined;
      if (!sameJson(overhead, due))
        throw refuse(admission, "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead");
    }),
  ];
}
