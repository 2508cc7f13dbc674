import { controllerOf } from '#api/meta';
import { allContainers } from '#api/pod-references';
import type { Node, Pod } from '#api/types';
import { explain } from '#process/timeline/explain';
import type { History } from '../history.ts';
import type { Objects } from '../sources/objects.ts';
import type { ObjectDetails } from '../view.ts';
import { nodeStatus } from './hosts.ts';
import { podList, podsOn, podView } from './pods.ts';

const MAX_PODS = 110;
const MAX_STEPS = 100;

type Facts = Record<string, string | number | undefined>;

function podFacts(pod: Pod): Facts {
  const owner = controllerOf(pod);
  return {
    Status: podView(pod).status,
    Node: pod.spec.nodeName,
    Address: pod.status.podIP,
    Owner: owner && `${owner.kind}/${owner.name}`,
    Images: pod.spec.containers.map(({ image }) => image).join(', '),
    Restarts: pod.status.containerStatuses?.reduce((sum, { restartCount }) => sum + restartCount, 0),
    Message: pod.status.message,
  };
}

const nodeFacts = (node: Node): Facts => ({
  Status: nodeStatus(node),
  'Pod addresses': node.spec?.podCIDR,
  Taints: node.spec?.taints?.map(({ key, effect }) => `${key}:${effect}`).join(', '),
});

/** `object` is in the timeline's form, such as `Pod/default/web`. One that is gone still has its story. */
export function detailsOf(object: string, objects: Objects, history: History): ObjectDetails {
  const [kind, key = ''] = object.split(/\/(.*)/s);
  const pod = kind === 'Pod' ? objects.pods.get(key) : undefined;
  const node = kind === 'Node' ? objects.nodes.get(key) : undefined;
  const ofAbsent = kind === 'Pod' || kind === 'Node' ? { Status: 'Gone' } : {};
  const facts: Facts = (pod && podFacts(pod)) ?? (node && nodeFacts(node)) ?? ofAbsent;
  return {
    facts: Object.entries(facts).flatMap(([name, value = '']) => (value === '' ? [] : [[name, `${value}`] as const])),
    containers: pod ? [...new Set([...pod.spec.containers, ...allContainers(pod.spec)].map(({ name }) => name))] : [],
    pods: podList(node ? podsOn(objects, key) : [], MAX_PODS),
    why: explain(history.records, object).slice(-MAX_STEPS),
  };
}
