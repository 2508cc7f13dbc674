import { dataKeyProblems, dnsSubdomainProblems, qualifiedNameProblems } from '#api/names';
import type { Container, EnvFromSource, EnvVar, ObjectFieldSelector, ResourceFieldSelector } from '#api/types';
import type { Field } from '../validation/field.ts';
import { anyCaseQualifiedNameProblems, matching } from '../validation/formats.ts';

const variableNameProblems = matching(
  /^[ -<>-~]+$/,
  "a valid environment variable name must consist only of printable ASCII characters other than '='",
);

const IDENTITY_FIELDS = ['metadata.name', 'metadata.namespace', 'metadata.uid'];
/** Labels and annotations change while a container runs, so only a file can hold all of them. */
export const FIELDS_FOR_FILES = ['metadata.annotations', 'metadata.labels', ...IDENTITY_FIELDS];
const FIELDS_FOR_VARIABLES = [
  ...IDENTITY_FIELDS,
  'spec.nodeName',
  'spec.serviceAccountName',
  'status.hostIP',
  'status.hostIPs',
  'status.podIP',
  'status.podIPs',
];
const KNOWN_FIELDS = new Set([
  ...FIELDS_FOR_FILES,
  ...FIELDS_FOR_VARIABLES,
  'spec.restartPolicy',
  'spec.schedulerName',
  'status.phase',
]);
const SUBSCRIPTED = /^metadata\.(labels|annotations)\['(.*)'\]$/s;

export function checkFieldRef(ref: Field<ObjectFieldSelector>, allowed: string[]): void {
  const { apiVersion, fieldPath } = ref.value;
  const [, map, key = ''] = SUBSCRIPTED.exec(fieldPath) ?? [];
  if (fieldPath === '') ref.at('fieldPath').missing();
  else if (apiVersion !== 'v1') ref.at('fieldPath').invalid(`unsupported pod version: ${apiVersion}`);
  else if (map) ref.holding(key).is(map === 'labels' ? qualifiedNameProblems : anyCaseQualifiedNameProblems);
  else if (KNOWN_FIELDS.has(fieldPath)) ref.at('fieldPath').oneOf(...allowed);
  else ref.at('fieldPath').invalid(`field label not supported: ${fieldPath}`);
}

const RESOURCES = ['limits', 'requests'].flatMap((side) =>
  ['cpu', 'ephemeral-storage', 'memory'].map((name) => `${side}.${name}`),
);

export function checkResourceRef(ref: Field<ResourceFieldSelector>): void {
  const { resource, divisor = '0' } = ref.value;
  const isHugePages = /^(?:limits|requests)\.hugepages-/.test(resource);
  const name = ref.at('resource').required();
  if (!isHugePages) name.oneOf(...RESOURCES);
  if (divisor === '0' || !(isHugePages || RESOURCES.includes(resource))) return;
  const [units, examples] = resource.endsWith('.cpu')
    ? [/^1m?$/, '1m and 1']
    : [/^1(?:[kMGTPE]|[KMGTPE]i)?$/, '1, 1k to 1E and 1Ki to 1Ei'];
  if (!units.test(divisor)) ref.at('divisor').invalid(`only the divisors ${examples} are supported with ${resource}`);
}

function checkVariable(variable: Field<EnvVar>): void {
  variable.at('name').required().is(variableNameProblems);
  variable.at('valueFrom').ifSet((from) => {
    from.at('fieldRef').ifSet((ref) => checkFieldRef(ref, FIELDS_FOR_VARIABLES));
    from.at('resourceFieldRef').ifSet(checkResourceRef);
    for (const source of ['configMapKeyRef', 'secretKeyRef'] as const) {
      from.at(source).ifSet((ref) => {
        ref.at('name').or('').is(dnsSubdomainProblems);
        ref.at('key').required().is(dataKeyProblems);
      });
    }
    const sources = Object.keys(from.value).length;
    if (sources === 0) {
      from.invalid('must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`');
    } else if (variable.value.value !== undefined) from.invalid('may not be specified when `value` is not empty');
    else if (sources > 1) from.invalid('may not have more than one field specified at a time');
  });
}

function checkImport(source: Field<EnvFromSource>, list: Field<unknown>): void {
  source.at('prefix').is(variableNameProblems);
  for (const kind of ['configMapRef', 'secretRef'] as const) {
    source.at(kind).ifSet((ref) => ref.at('name').required().is(dnsSubdomainProblems));
  }
  if (Boolean(source.value.configMapRef) === Boolean(source.value.secretRef)) {
    list.holding('').invalid('must specify exactly one of: `configMapRef` or `secretRef`');
  }
}

export function checkEnvironment(container: Field<Container>): void {
  container.at('env').each(checkVariable);
  const imports = container.at('envFrom');
  imports.each((source) => checkImport(source, imports));
}
