import { sameJson } from '#api/equal';
import { invalid } from '#api/errors';
import { type FieldError, fieldError } from '#api/field-error';
import type { Kind, KubeObject } from '#api/kind';
import {
  CronJob,
  DaemonSet,
  Deployment,
  Job,
  Namespace,
  Pod,
  PodTemplate,
  ReplicaSet,
  ReplicationController,
  StatefulSet,
} from '#api/kinds';
import { describeObject } from '#api/meta';
import { allContainers } from '#api/pod-references';
import type { PodTemplateSpec } from '#api/types';
import type { Apiserver } from '../../apiserver.ts';
import type { AdmissionRequest } from '../../pipeline.ts';
import { CONTAINERS_CHANGE, CREATE_OR_UPDATE, type Hook, refuse, validating } from '../plugin.ts';
import { type Level, LEVELS, type PodLike, violationsOf } from './standards.ts';

const PREFIX = 'pod-security.kubernetes.io/';
const MAX_PODS_NAMED = 20;

type Mode = 'enforce' | 'warn' | 'audit';

/** A level that is not known counts as the strictest. */
function levelOf(namespace: Namespace | undefined, mode: Mode): Level {
  const label = namespace?.metadata.labels?.[PREFIX + mode] ?? 'privileged';
  return LEVELS.find((level) => level === label) ?? 'restricted';
}

const policyName = (namespace: Namespace | undefined, mode: Mode): string =>
  `${levelOf(namespace, mode)}:${namespace?.metadata.labels?.[`${PREFIX}${mode}-version`] ?? 'latest'}`;

function complaint(namespace: Namespace | undefined, mode: Mode, pod: PodLike): string | undefined {
  const level = levelOf(namespace, mode);
  const found =
    level === 'privileged' ? [] : violationsOf(level, pod).map(({ control, detail }) => `${control} (${detail})`);
  return found.length > 0 ? `PodSecurity "${policyName(namespace, mode)}": ${found.join(', ')}` : undefined;
}

function labelErrors({ metadata: { labels = {} } }: Namespace): FieldError[] {
  return Object.entries(labels).flatMap(([key, value]) => {
    const wrong = (why: string): FieldError[] => [fieldError.invalid(`metadata.labels[${key}]`, value, why)];
    if (!key.startsWith(PREFIX)) return [];
    if (/\/(?:enforce|warn|audit)-version$/.test(key))
      return /^(?:latest|v1\.\d+)$/.test(value) ? [] : wrong('must be "latest" or "v1.x"');
    if (!/\/(?:enforce|warn|audit)$/.test(key)) return [];
    return LEVELS.some((level) => level === value) ? [] : wrong(`must be one of ${LEVELS.join(', ')}`);
  });
}

const imagesOf = ({ spec }: Pod): (string | undefined)[] => allContainers(spec).map(({ image }) => image);

/** Holds pods to the standard that their namespace's labels name: `enforce` refuses, `warn` tells the client, `audit` the timeline. */
export function podSecurity({ storage, timeline }: Apiserver): Hook[] {
  const namespaces = storage.mirror(Namespace);

  function report(object: KubeObject, pod: PodLike, { request }: AdmissionRequest): void {
    const namespace = namespaces.get(request.namespace);
    // Whoever applies a workload would otherwise not hear that its pods are going to be refused.
    const warning = complaint(namespace, namespace?.metadata.labels?.[`${PREFIX}warn`] ? 'warn' : 'enforce', pod);
    if (warning) request.warnings.add(`would violate ${warning}`);
    const finding = complaint(namespace, 'audit', pod);
    if (finding)
      timeline.record({ what: 'audit', object: describeObject(object), message: `would violate ${finding}` });
  }

  const workload = <T extends KubeObject>(
    kind: Kind<T>,
    templateOf: (object: T) => PodTemplateSpec | undefined,
  ): Hook =>
    validating(kind, CREATE_OR_UPDATE, (object, admission) => {
      const { metadata, spec } = templateOf(object) ?? {};
      if (spec) report(object, { metadata, spec }, admission);
    });

  function warnOfExistingPods(namespace: Namespace, { request: { warnings } }: AdmissionRequest): void {
    const { name } = namespace.metadata;
    const lines = storage.list(Pod, name).flatMap((pod) => {
      const controls = violationsOf(levelOf(namespace, 'enforce'), pod).map(({ control }) => control);
      return controls.length > 0 ? [`${pod.metadata.name}: ${controls.join(', ')}`] : [];
    });
    if (lines.length === 0) return;
    warnings.add(
      `existing pods in namespace "${name}" violate the new PodSecurity enforce level "${policyName(namespace, 'enforce')}"`,
    );
    for (const line of lines.slice(0, MAX_PODS_NAMED)) warnings.add(line);
  }

  return [
    validating(Pod, CONTAINERS_CHANGE, (pod, admission) => {
      // A pod from before the label can still be relabelled, or lose a finalizer.
      if (admission.before && sameJson(imagesOf(pod), imagesOf(admission.before))) return;
      const problem = complaint(namespaces.get(admission.request.namespace), 'enforce', pod);
      if (problem) throw refuse(admission, `violates ${problem}`);
      report(pod, pod, admission);
    }),
    validating(Namespace, CREATE_OR_UPDATE, (namespace, admission) => {
      const { before, name } = admission;
      if (before && sameJson(namespace.metadata.labels, before.metadata.labels)) return;
      const errors = labelErrors(namespace);
      if (errors.length > 0) throw invalid(Namespace, name, errors);
      const rank = (of: Namespace): number => LEVELS.indexOf(levelOf(of, 'enforce'));
      if (before && rank(namespace) > rank(before)) warnOfExistingPods(namespace, admission);
    }),
    workload(PodTemplate, ({ template }) => template),
    workload(CronJob, ({ spec }) => spec.jobTemplate.spec?.template),
    ...[Deployment, ReplicaSet, ReplicationController, StatefulSet, DaemonSet, Job].map((kind) =>
      workload<KubeObject & { spec: { template?: PodTemplateSpec } }>(kind, ({ spec }) => spec.template),
    ),
  ];
}
