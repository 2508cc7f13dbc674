import { qualifiedNameProblems } from '#api/names';
import { formatQuantity, parseQuantity, toMillis, toNanos } from '#api/quantity';
import type { Field } from './field.ts';

/** Amounts by the resource's name, such as `{ cpu: '100m' }`. */
export type ResourceList = Record<string, string>;

const COUNTED_OBJECTS = new Set([
  'configmaps',
  'persistentvolumeclaims',
  'pods',
  'replicationcontrollers',
  'resourcequotas',
  'secrets',
  'services',
  'services.loadbalancers',
  'services.nodeports',
]);
const COMPUTE = /^(?:cpu|memory|ephemeral-storage|hugepages-.*)$/;
const QUOTA_OF_COMPUTE =
  /^(?:(?:requests|limits)\.(?:cpu|memory|ephemeral-storage)|requests\.(?:storage|hugepages-.*))$/;

export const isHugePages = (name: string): boolean => name.startsWith('hugepages-');
export const isCountOfObjects = (name: string): boolean => COUNTED_OBJECTS.has(name);
export const isQuotaResource = (name: string): boolean =>
  COMPUTE.test(name) || QUOTA_OF_COMPUTE.test(name) || isCountOfObjects(name);

const isNative = (name: string): boolean => !name.includes('/') || name.includes('kubernetes.io/');
const isExtended = (name: string): boolean =>
  !isNative(name) && !name.startsWith('requests.') && qualifiedNameProblems(`requests.${name}`).length === 0;

/** Whether a container may request less than its limit. */
export const canOvercommit = (name: string): boolean => isNative(name) && !isHugePages(name);

export function resourceNameProblems(name: string): string[] {
  const problems = qualifiedNameProblems(name);
  const isKnown = name.includes('/') || name === 'storage' || isQuotaResource(name);
  return problems.length > 0 || isKnown ? problems : ['must be a standard resource type or fully qualified'];
}

export function containerResourceProblems(name: string): string[] {
  if (name === 'cpu' || name === 'memory') return [];
  const problems = qualifiedNameProblems(name);
  if (!name.includes('/') && !COMPUTE.test(name)) problems.push('must be a standard resource for containers');
  else if (!isNative(name) && !isExtended(name)) problems.push("doesn't follow extended resource name standard");
  return problems;
}

export function checkAmount(amount: Field<string>, name: string): void {
  if (toNanos(amount.value) < 0n) amount.invalid('must be greater than or equal to 0');
  if (toMillis(amount.value) % 1000 !== 0 && (isCountOfObjects(name) || isExtended(name))) {
    amount.invalid('must be an integer');
  }
}

export const checkPositiveAmount = (amount: Field<string | undefined>): void =>
  amount.must((text) => toNanos(text) > 0n, 'must be greater than zero');

/** Nothing is handed out in less than thousandths. */
export function roundUpToMillis(list: ResourceList | undefined): void {
  for (const name in list) {
    const text = list[name] ?? '0';
    if (toNanos(text) % 1_000_000n === 0n) continue;
    const nanos = BigInt(toMillis(text)) * 1_000_000n;
    list[name] = formatQuantity({ nanos, format: parseQuantity(text)?.format ?? 'decimal' });
  }
}
