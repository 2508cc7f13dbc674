// What each type of Service needs. Each type builds on the one before: ClusterIP, NodePort, LoadBalancer.
import type { ServiceSpec } from '#api/types';

/** The cluster IP of a Service that wants only DNS records. */
export const HEADLESS = 'None';

export const needsClusterIp = ({ type }: ServiceSpec): boolean => type !== 'ExternalName';

export const isLoadBalancer = ({ type }: ServiceSpec): boolean => type === 'LoadBalancer';

export const mayHaveNodePorts = (spec: ServiceSpec): boolean => spec.type === 'NodePort' || isLoadBalancer(spec);

export const needsNodePorts = (spec: ServiceSpec): boolean =>
  spec.type === 'NodePort' || (isLoadBalancer(spec) && spec.allocateLoadBalancerNodePorts !== false);

/** A balancer asks this port which nodes have a backend of their own. */
export const needsHealthCheckPort = (spec: ServiceSpec): boolean =>
  isLoadBalancer(spec) && spec.externalTrafficPolicy === 'Local';

export const isReachedFromOutside = (spec: ServiceSpec): boolean =>
  mayHaveNodePorts(spec) || (spec.type === 'ClusterIP' && spec.externalIPs !== undefined);
