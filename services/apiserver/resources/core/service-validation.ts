import { dnsLabelProblems, dnsSubdomainProblems, qualifiedNameProblems } from '#api/names';
import type { LoadBalancerIngress, Service, ServicePort, ServiceSpec } from '#api/types';
import type { Field } from '../validation/field.ts';
import {
  checkPort,
  checkPortOrName,
  cidrProblems,
  endpointIpProblems,
  ipFamily,
  ipProblems,
  PROTOCOLS,
} from '../validation/formats.ts';
import { checkLabels } from '../validation/selectors.ts';
import {
  HEADLESS,
  isLoadBalancer,
  isReachedFromOutside,
  mayHaveNodePorts,
  needsClusterIp,
  needsHealthCheckPort,
} from './service-type.ts';

const MAX_AFFINITY_SECONDS = 86_400;

/** What a port of a Service and one of its Endpoints have in common. */
export function checkNamedPort(
  port: Field<Pick<ServicePort, 'name' | 'port' | 'protocol' | 'appProtocol'>>,
  portCount: number,
): void {
  (portCount > 1 ? port.at('name').required() : port.at('name')).is(dnsLabelProblems);
  checkPort(port.at('port'));
  port.at('protocol').oneOf(...PROTOCOLS);
  port.at('appProtocol').is(qualifiedNameProblems);
}

function checkPorts(spec: Field<ServiceSpec>): void {
  const { ports = [], clusterIP, type } = spec.value;
  if (needsClusterIp(spec.value) && clusterIP !== HEADLESS) spec.at('ports').required();
  const [names, numbers, nodePorts] = [new Set<string>(), new Set<string>(), new Set<string>()];
  spec.at('ports').each((port) => {
    const { protocol, nodePort } = port.value;
    checkNamedPort(port, ports.length);
    checkPortOrName(port.at('targetPort'));
    port.at('name').unique(names);
    port.holding(`${port.value.port}/${protocol}`).unique(numbers);
    if (nodePort) port.child('nodePort', `${nodePort}/${protocol}`).unique(nodePorts);
    if (type === 'ClusterIP') port.at('nodePort').absent("may not be used when `type` is 'ClusterIP'");
  });
}

/** The cluster has IPv4 addresses only. */
export function checkAddresses(spec: Field<ServiceSpec>): void {
  const { clusterIP, clusterIPs, ipFamilyPolicy, selector } = spec.value;
  const addresses = spec.at('clusterIPs');
  if (clusterIP === undefined) addresses.unchanged(undefined, 'must be empty when `clusterIP` is not specified');
  else addresses.must(([first]) => first === clusterIP, 'first value must match `clusterIP`');
  spec.at('ipFamilyPolicy').oneOf('PreferDualStack', 'RequireDualStack', 'SingleStack');
  const families = new Set<string>();
  spec.at('ipFamilies').each((family) => {
    family.oneOf('IPv4', 'IPv6');
    family.unique(families);
  });
  // Without addresses and selector, nothing depends on which families the cluster has.
  if (clusterIP === HEADLESS && clusterIPs?.length === 1 && !selector) return;
  if (ipFamilyPolicy === 'RequireDualStack') {
    spec.at('ipFamilyPolicy').invalid('this cluster is not configured for dual-stack services');
  }
  spec.at('ipFamilies').each((family) => family.must((name) => name !== 'IPv6', 'not configured on this cluster'));
  addresses.each((address, index) => {
    if (index > 0) address.invalid('this cluster is not configured for dual-stack services');
    else if (ipFamily(address.value) === 6) address.invalid('IPv6 is not configured on this cluster');
    else if (address.value !== HEADLESS) address.is(ipProblems);
  });
}

function checkExternalName(spec: Field<ServiceSpec>): void {
  for (const key of ['clusterIPs', 'ipFamilies', 'ipFamilyPolicy'] as const) {
    spec.at(key).absent('may not be set for ExternalName services');
  }
  spec.child('externalName', spec.value.externalName?.replace(/\.$/, '')).required().is(dnsSubdomainProblems);
}

function checkLoadBalancer(spec: Field<ServiceSpec>): void {
  const ranges = spec.child('LoadBalancerSourceRanges', spec.value.loadBalancerSourceRanges);
  ranges.each((range) => range.holding(range.value.trim()).is(cidrProblems));
  if (!needsHealthCheckPort(spec.value)) {
    const detail = "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'";
    spec.at('healthCheckNodePort').unchanged(undefined, detail);
  }
  if (isLoadBalancer(spec.value)) return void spec.at('loadBalancerClass').is(qualifiedNameProblems);
  for (const field of [ranges, spec.at('allocateLoadBalancerNodePorts'), spec.at('loadBalancerClass')]) {
    field.absent("may only be used when `type` is 'LoadBalancer'");
  }
}

function checkRouting(spec: Field<ServiceSpec>): void {
  checkLabels(spec.at('selector'));
  spec.at('sessionAffinity').oneOf('ClientIP', 'None');
  if (spec.value.sessionAffinity === 'ClientIP') {
    spec.at('sessionAffinityConfig').at('clientIP').at('timeoutSeconds').between(1, MAX_AFFINITY_SECONDS);
  }
  spec.at('externalIPs').each((address) => address.is(endpointIpProblems));
  if (isReachedFromOutside(spec.value)) spec.at('externalTrafficPolicy').oneOf('Cluster', 'Local');
  else spec.at('externalTrafficPolicy').unchanged(undefined, 'may only be set for externally-accessible services');
  spec.at('internalTrafficPolicy').oneOf('Cluster', 'Local');
  spec.at('trafficDistribution').oneOf('PreferClose', 'PreferSameZone', 'PreferSameNode');
}

function checkUpdate(spec: Field<ServiceSpec>, before: ServiceSpec): void {
  if (needsClusterIp(spec.value) && needsClusterIp(before)) {
    spec.child('clusterIPs[0]', spec.value.clusterIP).unchanged(before.clusterIP, 'may not change once set');
  }
  if (isLoadBalancer(spec.value) && isLoadBalancer(before)) {
    spec.at('loadBalancerClass').unchanged(before.loadBalancerClass, 'may not change once set');
  }
  if (needsHealthCheckPort(spec.value) && needsHealthCheckPort(before)) {
    if (spec.value.healthCheckNodePort !== before.healthCheckNodePort)
      spec.at('healthCheckNodePort').forbidden('field is immutable');
  }
}

export function checkService(service: Field<Service>, before: Service | undefined): void {
  const spec = service.at('spec');
  spec.at('type').oneOf('ClusterIP', 'ExternalName', 'LoadBalancer', 'NodePort');
  if (!needsClusterIp(spec.value)) checkExternalName(spec);
  if (mayHaveNodePorts(spec.value) && spec.value.clusterIP === HEADLESS) {
    spec.child('clusterIPs[0]', HEADLESS).invalid(`may not be set to 'None' for ${spec.value.type} services`);
  }
  checkPorts(spec);
  checkRouting(spec);
  checkLoadBalancer(spec);
  if (before) checkUpdate(spec, before.spec);
}

/** Where a Service's or an Ingress's balancer is reached. */
export function checkBalancerAddress(entry: Field<Pick<LoadBalancerIngress, 'ip' | 'hostname'>>): void {
  entry.at('ip').is(ipProblems);
  entry
    .at('hostname')
    .is(dnsSubdomainProblems)
    .must((name) => !ipFamily(name), 'must be a DNS name, not an IP address');
}

export function checkServiceStatus(service: Field<Service>): void {
  const ingress = service.at('status').at('loadBalancer').at('ingress');
  if (!isLoadBalancer(service.value.spec)) return ingress.absent("may only be used when `spec.type` is 'LoadBalancer'");
  ingress.each((entry) => {
    checkBalancerAddress(entry);
    if (entry.value.ip) entry.at('ipMode').oneOf('Proxy', 'VIP');
    else entry.at('ipMode').absent('may not be specified when `ip` is not set');
  });
}
