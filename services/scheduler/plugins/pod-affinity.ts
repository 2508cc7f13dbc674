import { selects } from '#api/label-selector';
import type { PodAffinityTerm, WeightedPodAffinityTerm } from '#api/types';
import type { NodeState } from '../cluster/node-state.ts';
import type { PodShape } from '../cluster/shape.ts';
import { type ClusterView, fits, type SchedulerPlugin } from '../framework/plugin.ts';
import { DomainCounts, TopologyCounts } from './domain-counts.ts';

const friendsMissing = ["node(s) didn't match pod affinity rules"];
const foesPresent = ["node(s) didn't match pod anti-affinity rules"];
const unwelcome = ["node(s) didn't satisfy existing pods anti-affinity rules"];

const required = ({ spec }: PodShape, side: 'podAffinity' | 'podAntiAffinity'): PodAffinityTerm[] =>
  spec.affinity?.[side]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

/** Anti-affinity has negative weights. */
function preferred({ spec: { affinity } }: PodShape): WeightedPodAffinityTerm[] {
  const attracting = affinity?.podAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
  const repelling = affinity?.podAntiAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
  return [...attracting, ...repelling.map((term) => ({ ...term, weight: -term.weight }))];
}

/** Whether a term of `owner` selects `subject`. A term that names no namespace means its owner's. */
function selecting(term: PodAffinityTerm, owner: PodShape, subject: PodShape, cluster: ClusterView): boolean {
  const { namespaces = [], namespaceSelector, labelSelector } = term;
  if (!selects(labelSelector, subject.labels)) return false;
  if (namespaces.length === 0 && !namespaceSelector) return subject.namespace === owner.namespace;
  const namespaceLabels = cluster.namespaces.get(subject.namespace)?.metadata.labels;
  return namespaces.includes(subject.namespace) || selects(namespaceSelector, namespaceLabels);
}

export const matchInterPodAffinity: SchedulerPlugin = {
  name: 'MatchInterPodAffinity',
  retryOn: ['node-added', 'node-changed', 'pod-added', 'pod-removed', 'namespace-changed'],
  forPod(pod, cluster) {
    const [attracting, repelling] = [required(pod, 'podAffinity'), required(pod, 'podAntiAffinity')];
    const isFriend = (other: PodShape): boolean =>
      attracting.length > 0 && attracting.every((term) => selecting(term, pod, other, cluster));
    const friends = attracting.map(({ topologyKey }) => new DomainCounts(topologyKey));
    const [foes, objectors] = [new TopologyCounts(), new TopologyCounts()];

    function isAmongFriends(node: NodeState): boolean {
      // Pods that want to be with their own kind could never start if the first needed another.
      const isFirst = friends.every(({ total }) => total === 0) && isFriend(pod);
      return friends.every((counts) => (isFirst ? counts.at(node) !== undefined : counts.at(node)));
    }

    return {
      observe({ shape: other }, node, change) {
        if (!pod.spec.affinity && !other.spec.affinity) return [];
        const against = repelling.filter((term) => selecting(term, pod, other, cluster));
        const objections = required(other, 'podAntiAffinity').filter((term) => selecting(term, other, pod, cluster));
        const befriended = isFriend(other) ? friends : [];
        for (const { topologyKey } of against) foes.add(topologyKey, node, change);
        for (const { topologyKey } of objections) objectors.add(topologyKey, node, change);
        for (const counts of befriended) counts.add(node, change);
        // The first friend's coming or going changes where the pod may go.
        if (befriended.some(({ total }) => total <= 1)) return 'everywhere';
        return [...against, ...objections, ...befriended].map(({ topologyKey }) => topologyKey);
      },
      filter(node) {
        if (!isAmongFriends(node)) return friendsMissing;
        if (foes.at(node) > 0) return foesPresent;
        return objectors.at(node) > 0 ? unwelcome : fits;
      },
    };
  },
};

/** Wishes count both ways: the pod's about those that are placed, and theirs about it. */
export const interPodAffinityPriority: SchedulerPlugin = {
  name: 'InterPodAffinityPriority',
  forPod(pod, cluster) {
    const pull = new TopologyCounts();
    const wishes = (owner: PodShape, subject: PodShape): WeightedPodAffinityTerm[] =>
      preferred(owner).filter(({ podAffinityTerm }) => selecting(podAffinityTerm, owner, subject, cluster));
    return {
      observe({ shape: other }, node, change) {
        if (!pod.spec.affinity && !other.spec.affinity) return [];
        const terms = [...wishes(pod, other), ...wishes(other, pod)];
        for (const { podAffinityTerm, weight } of terms) pull.add(podAffinityTerm.topologyKey, node, weight * change);
        return terms.map(({ podAffinityTerm }) => podAffinityTerm.topologyKey);
      },
      preference: (node) => pull.at(node),
    };
  },
};
