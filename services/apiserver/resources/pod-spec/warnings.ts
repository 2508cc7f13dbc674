import { toMillis } from '#api/quantity';
import type { Container, PodSpec, ResourceRequirements } from '#api/types';

const REPLACED_NODE_LABELS = new Map([
  ['beta.kubernetes.io/arch', 'deprecated since v1.14; use "kubernetes.io/arch" instead'],
  ['beta.kubernetes.io/os', 'deprecated since v1.14; use "kubernetes.io/os" instead'],
  ['beta.kubernetes.io/instance-type', 'deprecated since v1.17; use "node.kubernetes.io/instance-type" instead'],
  ['failure-domain.beta.kubernetes.io/region', 'deprecated since v1.17; use "topology.kubernetes.io/region" instead'],
  ['failure-domain.beta.kubernetes.io/zone', 'deprecated since v1.17; use "topology.kubernetes.io/zone" instead'],
]);
const RETIRED_VOLUMES = [
  'cephfs',
  'flocker',
  'gitRepo',
  'glusterfs',
  'photonPersistentDisk',
  'quobyte',
  'rbd',
  'scaleIO',
  'storageos',
];
const COUNTED_IN_BYTES = ['memory', 'ephemeral-storage', 'storage'];
const SELECTS_NOTHING = 'labelSelector: a null labelSelector results in matching no pod';

/** Whether `key` was seen before. */
const repeats = (seen: Set<unknown>, key: unknown): boolean => seen.size === seen.add(key).size;

/** `400m` of memory is less than one byte; 400Mi was meant. */
export function wholeByteWarnings(resources: ResourceRequirements | undefined, path: string): string[] {
  const warnings: string[] = [];
  for (const side of ['limits', 'requests'] as const) {
    for (const name of COUNTED_IN_BYTES) {
      const amount = resources?.[side]?.[name];
      if (amount === undefined || toMillis(amount) % 1000 === 0) continue;
      warnings.push(
        `${path}.resources.${side}[${name}]: fractional byte value "${amount}" is invalid, must be an integer`,
      );
    }
  }
  return warnings;
}

function containerWarnings({ env, ports, resources }: Container, path: string, podPorts: Set<string>): string[] {
  const warnings = wholeByteWarnings(resources, path);
  const names = new Set<string>();
  env?.forEach(({ name, value }, index) => {
    if (!repeats(names, name) || value?.includes(`$(${name})`)) return;
    warnings.push(
      `${path}.env[${index}]: hides previous definition of "${name}", which may be dropped when using apply`,
    );
  });
  ports?.forEach(({ containerPort, protocol }, index) => {
    const port = `${containerPort}/${protocol}`;
    if (repeats(podPorts, port)) warnings.push(`${path}.ports[${index}]: duplicate port definition of ${port}`);
  });
  return warnings;
}

function placementWarnings({ nodeSelector, topologySpreadConstraints, affinity }: PodSpec, path: string): string[] {
  const warnings: string[] = [];
  for (const key in nodeSelector) {
    if (REPLACED_NODE_LABELS.has(key)) warnings.push(`${path}.nodeSelector[${key}]: ${REPLACED_NODE_LABELS.get(key)}`);
  }
  topologySpreadConstraints?.forEach(({ labelSelector }, index) => {
    if (!labelSelector) warnings.push(`${path}.topologySpreadConstraints[${index}].${SELECTS_NOTHING}`);
  });
  const required = 'requiredDuringSchedulingIgnoredDuringExecution';
  for (const side of ['podAffinity', 'podAntiAffinity'] as const) {
    affinity?.[side]?.[required]?.forEach(({ labelSelector }, index) => {
      if (!labelSelector) warnings.push(`${path}.affinity.${side}.${required}[${index}].${SELECTS_NOTHING}`);
    });
  }
  return warnings;
}

/** What is legal and probably a mistake. */
export function podSpecWarnings(spec: PodSpec, path: string): string[] {
  const warnings = placementWarnings(spec, path);
  const [secrets, addresses, ports] = [new Set(), new Set(), new Set<string>()];
  spec.imagePullSecrets?.forEach(({ name = '' }, index) => {
    if (name === '') warnings.push(`${path}.imagePullSecrets[${index}].name: invalid empty name ""`);
    else if (repeats(secrets, name)) warnings.push(`${path}.imagePullSecrets[${index}].name: duplicate name "${name}"`);
  });
  spec.hostAliases?.forEach(({ ip }, index) => {
    if (repeats(addresses, ip)) warnings.push(`${path}.hostAliases[${index}].ip: duplicate ip "${ip}"`);
  });
  spec.volumes?.forEach((volume, index) => {
    const { secret, configMap, downwardAPI, ephemeral } = volume;
    for (const source in volume) {
      if (RETIRED_VOLUMES.includes(source))
        warnings.push(`${path}.volumes[${index}].${source}: deprecated and non-functional`);
    }
    const files = new Set();
    for (const file of (secret ?? configMap ?? downwardAPI)?.items ?? []) {
      if (repeats(files, file.path)) warnings.push(`${path}.volumes[${index}]: overlapping paths: "${file.path}"`);
    }
    const claim = ephemeral?.volumeClaimTemplate?.spec;
    if (claim)
      warnings.push(
        ...wholeByteWarnings(claim.resources, `${path}.volumes[${index}].ephemeral.volumeClaimTemplate.spec`),
      );
  });
  for (const list of ['initContainers', 'containers'] as const) {
    spec[list]?.forEach((container, index) => {
      for (const warning of containerWarnings(container, `${path}.${list}[${index}]`, ports)) warnings.push(warning);
    });
  }
  if ((spec.terminationGracePeriodSeconds ?? 0) < 0) {
    warnings.push(
      `${path}.terminationGracePeriodSeconds: must be >= 0; negative values are invalid and will be treated as 1`,
    );
  }
  return warnings;
}
