import type { Container, PodSpec } from '#api/types';
import { toMillis } from '#api/quantity';

const REPLACED_NODE_LABELS = new Map([
  ['beta.kubernetes.io/arch', 'deprecated since v1.14; use "kubernetes.io/arch" instead'],
  ['beta.kubernetes.io/os', 'deprecated since v1.14; use "kubernetes.io/os" instead'],
  ['beta.kubernetes.io/instance-type', 'deprecated since v1.17; use "node.kubernetes.io/instance-type" instead'],
  ['failure-domain.beta.kubernetes.io/region', 'deprecated since v1.17; use "topology.kubernetes.io/region" instead'],
  ['failure-domain.beta.kubernetes.io/zone', 'deprecated since v1.17; use "topology.kubernetes.io/zone" instead'],
]);

function warnOfContainer({ env, resources }: Container, path: () => string, warnings: string[]): void {
  const names = new Set<string>();
  env?.forEach(({ name, value }, index) => {
    if (names.has(name) && !value?.includes(`$(${name})`)) {
      warnings.push(
        `${path()}.env[${index}]: hides previous definition of "${name}", which may be dropped when using apply`,
      );
    }
    names.add(name);
  });
  for (const side of ['limits', 'requests'] as const) {
    for (const name of ['memory', 'ephemeral-storage']) {
      const amount = resources?.[side]?.[name];
      // `400m` of memory is less than one byte; 400Mi was meant.
      if (toMillis(amount) % 1000 === 0) continue;
      warnings.push(
        `${path()}.resources.${side}[${name}]: fractional byte value "${amount}" is invalid, must be an integer`,
      );
    }
  }
}

/** What is legal and probably a mistake. */
export function podSpecWarnings(spec: PodSpec, path: string): string[] {
  const warnings: string[] = [];
  for (const key in spec.nodeSelector) {
    if (REPLACED_NODE_LABELS.has(key)) warnings.push(`${path}.nodeSelector[${key}]: ${REPLACED_NODE_LABELS.get(key)}`);
  }
  spec.topologySpreadConstraints?.forEach(({ labelSelector }, index) => {
    if (labelSelector) return;
    warnings.push(
      `${path}.topologySpreadConstraints[${index}].labelSelector: a null labelSelector results in matching no pod`,
    );
  });
  spec.imagePullSecrets?.forEach(({ name }, index) => {
    if (!name) warnings.push(`${path}.imagePullSecrets[${index}].name: invalid empty name ""`);
  });
  for (const list of ['initContainers', 'containers'] as const) {
    spec[list]?.forEach((container, index) => warnOfContainer(container, () => `${path}.${list}[${index}]`, warnings));
  }
  if ((spec.terminationGracePeriodSeconds ?? 0) < 0) {
    warnings.push(
      `${path}.terminationGracePeriodSeconds: must be >= 0; negative values are invalid and will be treated as 1`,
    );
  }
  return warnings;
}
