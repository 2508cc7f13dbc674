// Which pods stand behind a Service. Endpoints and EndpointSlices are two ways to write that down.
import { Pod, Service } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { isPodFinished, isPodReady } from '#api/pod-state';
import { isSidecar } from '#api/pod-resources';
import type { EndpointPort, LabelSelector, ObjectReference, ServicePort } from '#api/types';
import type { Plan } from '#client/plan';
import type { Runner } from '#client/runner';
import { type ControllerContext, planEach } from '../controller.ts';
import { selected, selecting } from '../indexes.ts';
import { countsDifferently } from '../workloads/pods.ts';

export interface Backend {
  readonly ip: string;
  readonly hostname: string | undefined;
  readonly nodeName: string | undefined;
  readonly targetRef: ObjectReference;
  /** Pods may give one port name different numbers. */
  readonly ports: EndpointPort[];
  /** It should get new connections. */
  readonly ready: boolean;
  /** It can answer, even if it is terminating. */
  readonly serving: boolean;
  readonly terminating: boolean;
}

/** A Service without one has its endpoints written by somebody else. */
export function selectorOf({ spec: { selector = {}, type } }: Service): LabelSelector | undefined {
  return type === 'ExternalName' || Object.keys(selector).length === 0 ? undefined : { matchLabels: selector };
}

/** The Service's labels, and one by which proxies can skip a Service that has no address. */
export const endpointLabels = ({ metadata, spec }: Service): Record<string, string> => ({
  ...metadata.labels,
  ...(spec.clusterIP === 'None' && { 'service.kubernetes.io/headless': '' }),
});

function targetPortOn({ spec }: Pod, { port, targetPort = port, protocol }: ServicePort): number | undefined {
  if (typeof targetPort === 'number') return targetPort;
  return [...spec.containers, ...(spec.initContainers ?? []).filter(isSidecar)]
    .flatMap(({ ports = [] }) => ports)
    .find((offered) => offered.name === targetPort && offered.protocol === protocol)?.containerPort;
}

export function backendsOf(service: Service, pods: readonly Pod[]): Backend[] {
  return pods.flatMap((pod) => {
    const { metadata, spec, status } = pod;
    if (!status.podIP || isPodFinished(pod)) return [];
    const ports = (service.spec.ports ?? []).flatMap((offered) => {
      const port = targetPortOn(pod, offered);
      const { name, protocol, appProtocol } = offered;
      return port === undefined ? [] : { name, port, protocol, appProtocol };
    });
    const [serving, terminating] = [isPodReady(pod), isDeleting(pod)];
    return {
      ip: status.podIP,
      hostname: spec.subdomain === service.metadata.name ? spec.hostname : undefined,
      nodeName: spec.nodeName,
      targetRef: { kind: 'Pod', namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
      ports,
      ready: service.spec.publishNotReadyAddresses === true || (serving && !terminating),
      serving,
      terminating,
    };
  });
}

/** Plans for a Service whenever it or its backends change. */
export function planEachService(
  context: ControllerContext,
  plan: (service: Service, backends: Backend[]) => Plan<Service>,
): Runner {
  const [services, pods] = [context.informers.of(Service), context.informers.of(Pod)];
  const servicesOf = selecting(services, selectorOf);
  return planEach(context, Service, (service) =>
    plan(service, backendsOf(service, selected(pods, service, selectorOf(service)))),
  ).watch(
    pods,
    (pod) => (pod.status.podIP ? servicesOf(pod) : []),
    (now, before) => now.status.podIP !== before.status.podIP || countsDifferently(now, before),
  );
}
