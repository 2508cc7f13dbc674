import type { EnvVarSource, Pod, Service } from '#api/types';
import type { AnyContainer } from '../pods/members.ts';
import type { DataKind, ReferencedObjects } from '../pods/referenced-objects.ts';
import { type Addresses, fieldValue, resourceValue } from './downward-api.ts';

export type Environment = ReadonlyMap<string, string>;

export interface EnvironmentSources {
  readonly objects: Pick<ReferencedObjects, 'entries'>;
  readonly services: readonly Service[];
  readonly addresses: Addresses;
  readonly allocatable: Readonly<Record<string, string>>;
}

/** Replaces each `$(NAME)` that is defined, and leaves the others as they are. `$$` is a plain `$`. */
export function expand(text: string, environment: Environment): string {
  return text.replaceAll(/\$\$|\$\(([^)]*)\)/g, (whole, name?: string) =>
    name === undefined ? '$' : (environment.get(name) ?? whole),
  );
}

/** Later sources win: Services, then `envFrom`, then `env`, where a value can refer to those before it. */
export async function environmentOf(
  pod: Pod,
  container: AnyContainer,
  sources: EnvironmentSources,
): Promise<Environment> {
  const environment = new Map(linkedServices(pod, sources.services).flatMap(serviceVariables));
  for (const { prefix = '', configMapRef, secretRef } of container.envFrom ?? []) {
    const { name, optional } = configMapRef ?? secretRef ?? {};
    const entries = await sources.objects.entries(configMapRef ? 'configmap' : 'secret', name, optional);
    for (const [key, value] of entries) environment.set(prefix + key, value.toString());
  }
  for (const { name, value = '', valueFrom } of container.env ?? []) {
    const found = valueFrom ? await valueOf(pod, container, valueFrom, sources) : expand(value, environment);
    if (found !== undefined) environment.set(name, found);
  }
  return environment;
}

async function valueOf(
  pod: Pod,
  container: AnyContainer,
  { fieldRef, resourceFieldRef, configMapKeyRef, secretKeyRef }: EnvVarSource,
  { objects, addresses, allocatable }: EnvironmentSources,
): Promise<string | undefined> {
  if (fieldRef) return fieldValue(pod, fieldRef.fieldPath, addresses);
  if (resourceFieldRef) {
    const containerName = resourceFieldRef.containerName || container.name;
    return resourceValue(pod, { ...resourceFieldRef, containerName }, allocatable);
  }
  const selector = configMapKeyRef ?? secretKeyRef;
  if (selector === undefined) return undefined;
  const kind: DataKind = configMapKeyRef ? 'configmap' : 'secret';
  const value = (await objects.entries(kind, selector.name, selector.optional)).get(selector.key);
  if (value !== undefined || selector.optional) return value?.toString();
  const where = `${configMapKeyRef ? 'ConfigMap' : 'Secret'} ${pod.metadata.namespace}/${selector.name}`;
  throw new Error(`couldn't find key ${selector.key} in ${where}`);
}

export const isApiService = ({ metadata }: Service): boolean =>
  metadata.namespace === 'default' && metadata.name === 'kubernetes';

function linkedServices({ metadata, spec }: Pod, services: readonly Service[]): Service[] {
  const neighbours = services.filter((service) => service.metadata.namespace === metadata.namespace);
  return [...services.filter(isApiService), ...(spec.enableServiceLinks === false ? [] : neighbours)];
}

const variableName = (name: string): string => name.toUpperCase().replaceAll('-', '_');

/** Kubernetes' own variables, and those that Docker's links had. */
function serviceVariables({ metadata, spec: { clusterIP, ports = [] } }: Service): [string, string][] {
  if (!clusterIP || clusterIP === 'None') return [];
  const prefix = variableName(metadata.name);
  const variables: [string, string][] = [[`${prefix}_SERVICE_HOST`, clusterIP]];
  for (const [index, { name, port, protocol = 'TCP' }] of ports.entries()) {
    const url = `${protocol.toLowerCase()}://${clusterIP}:${port}`;
    const link = `${prefix}_PORT_${port}_${protocol}`;
    if (index === 0) variables.push([`${prefix}_SERVICE_PORT`, String(port)], [`${prefix}_PORT`, url]);
    if (name) variables.push([`${prefix}_SERVICE_PORT_${variableName(name)}`, String(port)]);
    variables.push(
      [link, url],
      [`${link}_PROTO`, protocol.toLowerCase()],
      [`${link}_PORT`, String(port)],
      [`${link}_ADDR`, clusterIP],
    );
  }
  return variables;
}
