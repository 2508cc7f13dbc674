// Which pods a Job that has no outcome yet starts and stops.
import type { Draft } from '#api/kind';
import { Job, Pod } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { isPodActive, isPodFinished } from '#api/pod-state';
import type { Container } from '#api/types';
import { type Plan, soonest, type Write } from '#client/plan';
import { addFinalizer } from '../../finalizers.ts';
import { range } from '../../numbers.ts';
import { groupBy, sortBy } from '../../ordering.ts';
import { createPod, deletePod, MAX_PODS_PER_PLAN, mostExpendableFirst, podFromTemplate, withLabels } from '../pods.ts';
import { COMPLETION_INDEX, indexOf, isIndexed } from './completion-indexes.ts';
import { failuresOfIndex, hasFailed, INDEX_FAILURES, retryAtMs } from './failures.ts';
import { isTracked, type Tally, TRACKING, untrack } from './tally.ts';

export interface JobView {
  readonly job: Job;
  readonly pods: readonly Pod[];
  readonly firstBackoffMs: number;
  readonly nowMs: number;
}

/** The apiserver adds five characters to a `generateName`, and cuts it to make 63. The index must survive that. */
const MAX_PREFIX_LENGTH = 58;

function jobPod(job: Job): Draft<Pod> {
  const { metadata, spec } = podFromTemplate(Job, job, job.spec.template);
  return { metadata: { ...metadata, finalizers: [...(metadata.finalizers ?? []), TRACKING] }, spec };
}

function withIndexVariable(container: Container): Container {
  const name = 'JOB_COMPLETION_INDEX';
  const { env = [] } = container;
  const valueFrom = { fieldRef: { fieldPath: `metadata.labels['${COMPLETION_INDEX}']` } };
  return env.some((variable) => variable.name === name)
    ? container
    : { ...container, env: [...env, { name, valueFrom }] };
}

function indexedPod(job: Job, index: number, predecessors: readonly Pod[]): Draft<Pod> {
  const mark = { [COMPLETION_INDEX]: String(index) };
  const { metadata, spec } = withLabels(jobPod(job), mark);
  const failures = Math.max(
    0,
    ...predecessors.filter((pod) => hasFailed(job, pod)).map((pod) => failuresOfIndex(job, pod)),
  );
  const record = job.spec.backoffLimitPerIndex !== undefined && { [INDEX_FAILURES]: String(failures) };
  const suffix = `-${index}-`;
  return {
    metadata: {
      ...metadata,
      generateName: job.metadata.name.slice(0, MAX_PREFIX_LENGTH - suffix.length) + suffix,
      annotations: { ...metadata.annotations, ...mark, ...record },
    },
    spec: {
      ...spec,
      hostname: `${job.metadata.name}-${index}`,
      containers: spec.containers.map(withIndexVariable),
      initContainers: spec.initContainers?.map(withIndexVariable),
    },
  };
}

function wantedPods({ spec: { suspend, parallelism = 1, completions } }: Job, tally: Tally, active: number): number {
  if (suspend) return 0;
  if (completions === undefined) return tally.succeeded > 0 ? Math.min(active, parallelism) : parallelism;
  return Math.max(0, Math.min(parallelism, completions - tally.succeeded - tally.failedIndexes.size));
}

const isSettled = ({ completedIndexes, failedIndexes }: Tally, index: number): boolean =>
  completedIndexes.has(index) || failedIndexes.has(index);

/** Active pods beyond the wanted number, and those whose index is out of range, settled or in other hands. */
function findSurplus(job: Job, tally: Tally, active: readonly Pod[], wanted: number): Pod[] {
  const ranked = (pods: readonly Pod[]): Pod[] => sortBy(mostExpendableFirst(pods), (pod) => [isTracked(pod)]);
  const misplaced = [...groupBy(isIndexed(job) ? active : [], (pod) => indexOf(job, pod))].flatMap(([index, pods]) => {
    if (index === undefined || isSettled(tally, index)) return pods;
    return pods.length > 1 ? ranked(pods).slice(0, -1) : [];
  });
  const excess = active.length - misplaced.length - wanted;
  return excess > 0
    ? [...misplaced, ...ranked(active.filter((pod) => !misplaced.includes(pod))).slice(0, excess)]
    : misplaced;
}

function startIndexes(
  { job, pods, firstBackoffMs, nowMs }: JobView,
  tally: Tally,
  busy: readonly Pod[],
  room: number,
): Plan<Job> {
  const taken = new Set(busy.map((pod) => indexOf(job, pod)));
  const podsByIndex = groupBy(job.spec.backoffLimitPerIndex === undefined ? [] : pods, (pod) => indexOf(job, pod));
  const [writes, waitsMs]: [Write[], number[]] = [[], []];
  for (let index = 0; index < (job.spec.completions ?? 0) && writes.length < room; index++) {
    if (taken.has(index) || isSettled(tally, index)) continue;
    const predecessors = podsByIndex.get(index) ?? [];
    const dueMs = retryAtMs(predecessors, firstBackoffMs);
    if (dueMs > nowMs) waitsMs.push(dueMs);
    else writes.push(createPod(indexedPod(job, index, predecessors)));
  }
  return { writes, wakeAtMs: soonest(waitsMs) };
}

export function staff(view: JobView, tally: Tally): Plan<Job> {
  const { job, pods, firstBackoffMs, nowMs } = view;
  const active = pods.filter(isPodActive);
  const wanted = wantedPods(job, tally, active.length);
  const surplus = findSurplus(job, tally, active, wanted);
  // A pod that the Job itself stops has not failed, so it is no longer tracked by the time that it is deleted.
  const dismiss = (pod: Pod): Write => (isTracked(pod) ? untrack(pod) : deletePod(pod, 'the Job needs fewer pods'));
  if (surplus.length > 0) return { writes: surplus.map(dismiss) };
  const adopted = active.filter((pod) => !isTracked(pod));
  if (adopted.length > 0) return { writes: adopted.map((pod) => addFinalizer(Pod, pod, TRACKING)) };

  const stopping =
    job.spec.podReplacementPolicy === 'Failed' ? pods.filter((pod) => isDeleting(pod) && !isPodFinished(pod)) : [];
  const room = Math.min(MAX_PODS_PER_PLAN, wanted - active.length - stopping.length);
  if (room <= 0) return {};
  const dueMs = job.spec.backoffLimitPerIndex === undefined ? retryAtMs(pods, firstBackoffMs) : 0;
  if (dueMs > nowMs) return { wakeAtMs: dueMs };
  if (isIndexed(job)) return startIndexes(view, tally, [...active, ...stopping], room);
  return { writes: range(room).map(() => createPod(jobPod(job))) };
}
