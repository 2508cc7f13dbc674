import { isDeleting, keyOf } from '#api/meta';
import { isPodReady } from '#api/pod-state';
import { podStatusWord } from '#api/pod-status-word';
import type { Pod } from '#api/types';
import type { Objects } from '../sources/objects.ts';
import type { Mood, PodView, Some } from '../view.ts';
import { compareText, firstOf } from './search.ts';

const ON_ITS_WAY = /^(Pending|ContainerCreating|PodInitializing|SchedulingGated|NotReady|Init:\d.*)$/;
/** A list that is cut short keeps the pods that need a look. */
const URGENCY: readonly Mood[] = ['bad', 'waiting', 'good', 'idle'];

function moodOf(pod: Pod, status: string): Mood {
  if (isDeleting(pod) || pod.status.phase === 'Succeeded') return 'idle';
  if (isPodReady(pod)) return 'good';
  return ON_ITS_WAY.test(status) ? 'waiting' : 'bad';
}

export function podView(pod: Pod): PodView {
  const word = podStatusWord(pod);
  const status = word === 'Running' && !isPodReady(pod) ? 'NotReady' : word;
  return { key: keyOf(pod.metadata), status, mood: moodOf(pod, status) };
}

export function podList(pods: readonly Pod[], limit: number): Some<PodView> {
  if (limit === 0) return { items: [], total: pods.length };
  const byUrgency = (one: PodView, other: PodView): number =>
    URGENCY.indexOf(one.mood) - URGENCY.indexOf(other.mood) || compareText(one.key, other.key);
  return firstOf(pods.map(podView).sort(byUrgency), limit);
}

const byNode = ({ spec }: Pod): string[] => [spec.nodeName ?? ''];

/** Without a node's name, the pods that have no node yet. */
export const podsOn = ({ pods }: Objects, node: string = ''): Pod[] => pods.index(byNode)(node);
