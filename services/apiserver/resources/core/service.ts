import { sameJson } from '#api/equal';
import { invalid } from '#api/errors';
import { Service } from '#api/kinds';
import { dns1035LabelProblems } from '#api/names';
import type { ServiceSpec } from '#api/types';
import { defineResource, type WriteContext } from '../../registry/definition.ts';
import { serviceProxy } from '../../streams/proxy.ts';
import { ageColumn, NONE, showLabels, textColumn, wideColumn } from '../columns.ts';
import { checking, faultsOf } from '../validation/field.ts';
import { addressPool, allocate, portPool, serviceClaims } from './service-allocation.ts';
import {
  HEADLESS,
  isLoadBalancer,
  isReachedFromOutside,
  mayHaveNodePorts,
  needsClusterIp,
  needsHealthCheckPort,
  needsNodePorts,
} from './service-type.ts';
import { checkAddresses, checkService, checkServiceStatus } from './service-validation.ts';

const DEFAULT_AFFINITY_SECONDS = 3 * 3600;

export const services = defineResource(Service, {
  shortNames: ['svc'],
  subresources: { proxy: serviceProxy },
  categories: ['all'],
  nameProblems: dns1035LabelProblems,
  createOnUpdate: true,
  returnsDeleted: true,
  applyDefaults,
  prepareCreate: (service, context) => assign(service, undefined, context),
  prepareUpdate(service, before, context) {
    keepAllocated(service.spec, before.spec);
    dropUnneeded(service.spec, before.spec);
    if (!isLoadBalancer(service.spec)) service.status = { ...service.status, loadBalancer: {} };
    assign(service, before.spec, context);
  },
  validate: checking(checkService),
  warnings,
  claims: ({ spec }) => serviceClaims(spec),
  status: { validate: checking(checkServiceStatus) },
  selectableFields: { 'spec.clusterIP': 'spec.clusterIP', 'spec.type': 'spec.type' },
  columns: [
    textColumn('Type', ({ spec }) => spec.type ?? ''),
    textColumn('Cluster-IP', ({ spec }) => spec.clusterIP ?? NONE),
    textColumn('External-IP', showExternalAddresses),
    textColumn('Port(s)', showPorts),
    ageColumn,
    wideColumn('Selector', ({ spec }) => showLabels(spec.selector)),
  ],
});

function applyDefaults({ spec, status }: Service): void {
  spec.type ??= 'ClusterIP';
  spec.sessionAffinity ??= 'None';
  if (spec.sessionAffinity === 'None') delete spec.sessionAffinityConfig;
  if (spec.sessionAffinity === 'ClientIP') {
    ((spec.sessionAffinityConfig ??= {}).clientIP ??= {}).timeoutSeconds ??= DEFAULT_AFFINITY_SECONDS;
  }
  for (const port of spec.ports ?? []) {
    port.protocol ??= 'TCP';
    port.targetPort ||= port.port;
  }
  if (isReachedFromOutside(spec)) spec.externalTrafficPolicy ??= 'Cluster';
  if (needsClusterIp(spec)) spec.internalTrafficPolicy ??= 'Cluster';
  if (!isLoadBalancer(spec)) return;
  spec.allocateLoadBalancerNodePorts ??= true;
  for (const entry of status.loadBalancer?.ingress ?? []) if (entry.ip) entry.ipMode ??= 'VIP';
}

/** A manifest that is sent again does not name what the server chose the first time. */
function keepAllocated(spec: ServiceSpec, before: ServiceSpec): void {
  if (needsClusterIp(spec) && needsClusterIp(before)) {
    spec.clusterIP ??= before.clusterIP;
    spec.clusterIPs ??= before.clusterIPs;
    spec.ipFamilyPolicy ??= before.ipFamilyPolicy;
  }
  // Older clients know only `clusterIP`, and send the list back as they got it.
  if (spec.clusterIP !== before.clusterIP && sameJson(spec.clusterIPs, before.clusterIPs)) delete spec.clusterIPs;
  if (needsNodePorts(spec) && needsNodePorts(before)) {
    const asked = new Set(spec.ports?.map(({ nodePort }) => nodePort));
    const kept = new Map(
      before.ports?.filter(({ nodePort }) => !asked.has(nodePort)).map(({ name, nodePort }) => [name, nodePort]),
    );
    for (const port of spec.ports ?? []) port.nodePort ??= kept.get(port.name);
  }
  if (needsHealthCheckPort(spec) && needsHealthCheckPort(before))
    spec.healthCheckNodePort ??= before.healthCheckNodePort;
}

const NEEDED_FIELDS: [(spec: ServiceSpec) => boolean, (keyof ServiceSpec)[]][] = [
  [needsClusterIp, ['clusterIP', 'clusterIPs', 'ipFamilies', 'ipFamilyPolicy', 'internalTrafficPolicy']],
  [isReachedFromOutside, ['externalTrafficPolicy']],
  [isLoadBalancer, ['allocateLoadBalancerNodePorts', 'loadBalancerClass']],
  [needsHealthCheckPort, ['healthCheckNodePort']],
];

/** A change of type takes along what only the old type needed, unless the same write changes that too. */
function dropUnneeded(spec: ServiceSpec, before: ServiceSpec): void {
  for (const [isNeeded, keys] of NEEDED_FIELDS) {
    if (!isNeeded(before) || isNeeded(spec)) continue;
    for (const key of keys) if (sameJson(spec[key], before[key])) delete spec[key];
  }
  if (!mayHaveNodePorts(before) || mayHaveNodePorts(spec)) return;
  const had = new Set(before.ports?.map(({ nodePort }) => nodePort));
  if (!spec.ports?.every(({ nodePort }) => nodePort === undefined || had.has(nodePort))) return;
  for (const port of spec.ports) delete port.nodePort;
}

function assign(service: Service, before: ServiceSpec | undefined, { api, transaction }: WriteContext): void {
  const { spec, metadata } = service;
  if (spec.clusterIP) spec.clusterIPs ??= [spec.clusterIP];
  if (needsClusterIp(spec)) {
    const isManual = spec.clusterIP === HEADLESS && !spec.selector;
    spec.ipFamilyPolicy ??= isManual ? 'RequireDualStack' : 'SingleStack';
    spec.ipFamilies ??= ['IPv4'];
    if (isManual && spec.ipFamilyPolicy !== 'SingleStack' && spec.ipFamilies.length === 1) {
      spec.ipFamilies.push(spec.ipFamilies[0] === 'IPv4' ? 'IPv6' : 'IPv4');
    }
    const faults = faultsOf(service, (field) => checkAddresses(field.at('spec')));
    if (faults.length > 0) throw invalid(Service, metadata.name, faults);
  }
  const refusals = allocate(spec, before, {
    addresses: addressPool(api.settings['service-cluster-ip-range']),
    nodePorts: portPool(api.settings['service-node-port-range']),
    isClaimed: (name) => transaction.isClaimed(name),
    random: Math.random,
  });
  if (refusals.length > 0) throw invalid(Service, metadata.name, refusals);
}

function warnings({ spec }: Service): string[] {
  const isHeadless = spec.clusterIP === HEADLESS;
  return [
    isHeadless && spec.loadBalancerIP && 'spec.loadBalancerIP is ignored for headless services',
    isHeadless && spec.externalIPs && 'spec.externalIPs is ignored for headless services',
    isHeadless && spec.sessionAffinity === 'ClientIP' && 'spec.SessionAffinity is ignored for headless services',
    !needsClusterIp(spec) && spec.externalIPs && 'spec.externalIPs is ignored when spec.type is "ExternalName"',
    needsClusterIp(spec) && spec.externalName && 'spec.externalName is ignored when spec.type is not "ExternalName"',
  ].filter((warning) => typeof warning === 'string');
}

function showExternalAddresses({ spec, status }: Service): string {
  if (!needsClusterIp(spec)) return spec.externalName ?? '';
  const balancers = status.loadBalancer?.ingress?.flatMap(({ ip, hostname }) => ip ?? hostname ?? []) ?? [];
  return [...balancers.sort(), ...(spec.externalIPs ?? [])].join(',') || (isLoadBalancer(spec) ? '<pending>' : NONE);
}

function showPorts({ spec: { ports = [] } }: Service): string {
  return (
    ports.map(({ port, nodePort, protocol }) => `${port}${nodePort ? `:${nodePort}` : ''}/${protocol}`).join(',') ||
    NONE
  );
}
