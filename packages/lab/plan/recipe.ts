import type { ProcessName, ServiceName } from '../cluster/spec.ts';
import type { Identity } from '../pki/certificates.ts';
import type { HostFiles } from './files.ts';
import { endpointsOf, type Host, hostsRunning, type PortName, type Site } from './site.ts';

export interface Ingredients {
  readonly host: Host;
  readonly site: Site;
  readonly files: HostFiles;
  /** New with every boot of the host. Without one, a kubelet makes its own from the kernel's. */
  readonly bootId: string | undefined;
}

/** Flags by name, without the dashes. One that is `undefined` is left out. */
export type Flags = Readonly<Record<string, string | number | boolean | undefined>>;

/** Says how one process is started. It only describes: `planHost` gathers what it asks for. */
export type Recipe = (ingredients: Ingredients) => Flags;

/** The user that a process is to NATS, which lets it write to its own subject alone. */
export const timelineIdentity = (host: string, process: string): Identity => ({
  user: `${process}.${host}`,
  usages: ['client'],
});

/** The flags by which a process names its host and reaches NATS. */
export function timelineFlags(name: ProcessName, { host, site, files }: Ingredients): Flags {
  const flags = { 'host-name': host.name };
  const servers = endpointsOf(site, 'nats', 'nats');
  if (servers.length === 0) return flags;
  const { certFile, keyFile } = files.keyPair(`${name}-nats`, 'nats', timelineIdentity(host.name, name));
  return {
    ...flags,
    'nats-servers': servers.join(','),
    'nats-cafile': files.authority('nats'),
    'nats-certfile': certFile,
    'nats-keyfile': keyFile,
  };
}

/** The flags that all five services take. */
export function serviceFlags(name: ServiceName, health: PortName, ingredients: Ingredients): Flags {
  const { address, ports } = ingredients.host;
  // Health and metrics need no credentials, so they stay off a network that others share.
  const healthHost = ingredients.site.spec.machine ? '127.0.0.1' : address;
  return { 'health-address': `${healthHost}:${ports[health]}`, ...timelineFlags(name, ingredients) };
}

export const firstApiUrl = (site: Site): string => `https://${endpointsOf(site, 'apiserver', 'api')[0]}`;

/** The flags by which a service finds the apiservers and proves who it is. */
export function apiAccessFlags(name: ProcessName, identity: Identity, { site, files }: Ingredients): Flags {
  return {
    kubeconfig: files.kubeconfig(`${name}.kubeconfig`, firstApiUrl(site), identity),
    apiservers: endpointsOf(site, 'apiserver', 'grpc').join(','),
  };
}

/** Where nobody could take over, a short lease would only keep an idle lab busy. */
export const electionFlags = (name: ProcessName, { site }: Ingredients): Flags =>
  hostsRunning(site, name).length === 1 ? { 'leader-elect-lease-duration': '15s' } : {};
