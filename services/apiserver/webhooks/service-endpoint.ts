import { randomInt } from 'node:crypto';
import { unavailable } from '#api/errors';
import { Endpoints, Pod, Service } from '#api/kinds';
import type { ObjectRef } from '#api/meta';
import type { Apiserver } from '../apiserver.ts';

export interface ServicePortRef extends ObjectRef {
  /** A number or a name, and 443 unless given. The empty name also finds a Service's only port. */
  readonly port?: number | string;
}

export interface Endpoint {
  readonly host: string;
  readonly port: number;
  /** Absent for an address outside the cluster. */
  readonly pod?: Pod;
}

/** One ready backend of a Service. The apiserver's host has no kube-proxy, so a cluster IP leads nowhere from there. */
export function findEndpoint(
  { storage }: Pick<Apiserver, 'storage'>,
  { namespace, name, port = 443 }: ServicePortRef,
): Endpoint {
  const spec = storage.get(Service, { namespace, name })?.spec;
  if (!spec) throw unavailable(`service "${name}" not found`);
  if (spec.externalName) return { host: spec.externalName, port: Number(port) };
  const offered = spec.ports?.filter(({ protocol }) => protocol === 'TCP') ?? [];
  const isOnly = port === '' && offered.length === 1;
  const servicePort = offered.find((each) => isOnly || (each.name ?? '') === port || each.port === Number(port));
  if (!servicePort) throw unavailable(`no service port "${port}" found for service "${name}"`);
  const ready = (storage.get(Endpoints, { namespace, name })?.subsets ?? []).flatMap(({ addresses = [], ports }) => {
    const target = ports?.find((candidate) => candidate.name === servicePort.name);
    if (!target) return [];
    return addresses.map(({ ip, targetRef }) => ({
      host: ip,
      port: target.port,
      podName: targetRef?.kind === 'Pod' ? targetRef.name : undefined,
    }));
  });
  const chosen = ready[randomInt(ready.length || 1)];
  if (!chosen) throw unavailable(`no endpoints available for service "${name}"`);
  const { podName, ...address } = chosen;
  return { ...address, pod: podName ? storage.get(Pod, { namespace, name: podName }) : undefined };
}
