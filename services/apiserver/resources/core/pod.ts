import { withCondition } from '#api/conditions';
import { Pod } from '#api/kinds';
import { dnsSubdomainProblems, qualifiedNameProblems } from '#api/names';
import { isPodFinished } from '#api/pod-state';
import type { DeleteOptions, PodCondition } from '#api/types';
import { defineResource, type WriteContext } from '../../registry/definition.ts';
import { log } from '../../streams/logs.ts';
import { portforward } from '../../streams/port-forward.ts';
import { podProxy } from '../../streams/proxy.ts';
import { attach, exec } from '../../streams/terminal.ts';
import { applyPodSpecDefaults } from '../pod-spec/defaults.ts';
import { pinLabelKeys } from '../pod-spec/placement.ts';
import { defaultRequestsToLimits, qosClassOf } from '../pod-spec/resources.ts';
import { checkPodAnnotations, checkPodSpec } from '../pod-spec/spec.ts';
import { podSpecWarnings } from '../pod-spec/warnings.ts';
import { eviction } from '../policy/eviction.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkDualStack, ipFamily, ipProblems } from '../validation/formats.ts';
import { binding } from './binding.ts';
import { checkPodUpdate, ephemeralContainers, resize } from './pod-changes.ts';
import { podColumns } from './pod-columns.ts';

export const pods = defineResource(Pod, {
  shortNames: ['po'],
  categories: ['all'],
  generation: true,
  returnsDeleted: true,
  applyDefaults,
  prepareCreate,
  validate: checking((pod, before) => {
    checkPodAnnotations(pod.at('metadata').at('annotations'), pod.value.spec);
    checkPodSpec(pod.at('spec'));
    checkImages(pod);
    if (before) checkPodUpdate(pod, before);
    else checkNewPod(pod);
  }),
  warnings: ({ spec }) => podSpecWarnings(spec, 'spec'),
  status: {
    prepare(pod, before) {
      pod.status.qosClass ??= before.status.qosClass;
      pod.status.observedGeneration ??= before.status.observedGeneration;
      // A kubelet may write the status, and must not be able to have the pod collected as garbage.
      pod.metadata.ownerReferences = before.metadata.ownerReferences;
    },
    validate: checking(checkStatus),
  },
  subresources: {
    binding,
    eviction,
    ephemeralcontainers: ephemeralContainers,
    resize,
    log,
    exec,
    attach,
    portforward,
    proxy: podProxy,
  },
  gracePeriodSeconds,
  selectableFields: {
    'spec.nodeName': 'spec.nodeName',
    'spec.restartPolicy': 'spec.restartPolicy',
    'spec.schedulerName': 'spec.schedulerName',
    'spec.serviceAccountName': 'spec.serviceAccountName',
    'spec.hostNetwork': ({ spec }: Pod) => String(spec.hostNetwork ?? false),
    'status.phase': 'status.phase',
    'status.podIP': 'status.podIP',
    'status.nominatedNodeName': 'status.nominatedNodeName',
  },
  columns: podColumns,
});

function applyDefaults({ spec, status }: Pod): void {
  applyPodSpecDefaults(spec);
  defaultRequestsToLimits(spec);
  spec.enableServiceLinks ??= true;
  if ((spec.terminationGracePeriodSeconds ?? 0) < 0) spec.terminationGracePeriodSeconds = 1;
  if (spec.hostNetwork) {
    for (const { ports = [] } of [...spec.containers, ...(spec.initContainers ?? [])]) {
      for (const port of ports) port.hostPort ??= port.containerPort || undefined;
    }
  }
  // Older clients know only `podIP`, so it wins when the two disagree.
  if (status.podIP && status.podIP !== status.podIPs?.[0]?.ip) status.podIPs = [{ ip: status.podIP }];
  if (status.podIPs) status.podIP = status.podIPs[0]?.ip;
}

function prepareCreate(pod: Pod, { nowMs }: WriteContext): void {
  pod.status = { phase: 'Pending', qosClass: qosClassOf(pod.spec) };
  pinLabelKeys(pod);
  if (!pod.spec.schedulingGates) return;
  const message = 'Scheduling is blocked due to non-empty scheduling gates';
  const gated = { type: 'PodScheduled', status: 'False', reason: 'SchedulingGated', message };
  pod.status.conditions = withCondition<PodCondition>([], gated, nowMs);
}

function checkImages(pod: Field<Pod>): void {
  for (const list of ['containers', 'initContainers'] as const) {
    const containers = pod.at('spec').at(list);
    containers.each((container) =>
      container.at('image').must((image) => image === image.trim(), 'must not have leading or trailing whitespace'),
    );
  }
}

function checkNewPod(pod: Field<Pod>): void {
  const spec = pod.at('spec');
  spec.at('ephemeralContainers').absent('cannot be set on create; use the ephemeralcontainers updates instead');
  spec.at('volumes').each((volume) => {
    // Its claim is named after both.
    if (volume.value.ephemeral && volume.value.name)
      volume.child('name', `${pod.value.metadata.name}-${volume.value.name}`).is(dnsSubdomainProblems);
  });
  if (spec.value.schedulingGates)
    spec.at('nodeName').absent('cannot be set until all schedulingGates have been cleared');
}

function checkStatus(pod: Field<Pod>, before: Pod): void {
  const status = pod.at('status');
  status.at('qosClass').unchanged(before.status.qosClass);
  status.at('observedGeneration').atLeast(0);
  status.at('nominatedNodeName').is(dnsSubdomainProblems);
  for (const list of ['podIPs', 'hostIPs'] as const) {
    status.at(list).each((address) => address.holding(address.value.ip).is(ipProblems));
    checkDualStack(status.at(list), status.value[list]?.map(({ ip }) => ipFamily(ip)) ?? []);
  }
  status
    .child('hostIPs[0].ip', status.value.hostIPs?.[0]?.ip)
    .must((ip) => ip === (status.value.hostIP ?? ''), 'must be equal to `hostIP`');
  status.at('conditions').each((condition) => condition.child('Type', condition.value.type).is(qualifiedNameProblems));
  if (pod.value.spec.restartPolicy !== 'Never') return;
  const ended = new Set(
    before.status.containerStatuses?.filter(({ state }) => state?.terminated).map(({ name }) => name),
  );
  status.at('containerStatuses').each((container) => {
    const { name, state } = container.value;
    if (ended.has(name) && !state?.terminated)
      container.at('state').forbidden('may not be transitioned to non-terminated state');
  });
}

/** A pod lingers so that its kubelet can stop it. One that has no node, or has finished, has nothing to stop. */
function gracePeriodSeconds(pod: Pod, options: DeleteOptions): number {
  if (!pod.spec.nodeName || isPodFinished(pod)) return 0;
  const seconds = options.gracePeriodSeconds ?? pod.spec.terminationGracePeriodSeconds ?? 0;
  return seconds < 0 ? 1 : seconds;
}
