import { conditionHolds } from '#api/conditions';
import { keyOf } from '#api/meta';
import { isPodActive, isPodReady } from '#api/pod-state';
import { LEADER_NAMESPACE } from '#api/term';
import type { Node, Pod } from '#api/types';
import type { LabState } from '#rpc/lab-verbs';
import type { Objects } from '../sources/objects.ts';
import type { HostView, NodeView, View } from '../view.ts';
import { podList, podsOn } from './pods.ts';
import type { Search } from './search.ts';

const MAX_PODS_ON_CARD = 12;

const isReady = (node: Node): boolean => conditionHolds(node.status?.conditions, 'Ready');

export function nodeStatus(node: Node | undefined): NodeView['status'] {
  if (!node) return 'Unregistered';
  if (!isReady(node)) return 'NotReady';
  return node.spec?.unschedulable ? 'Cordoned' : 'Ready';
}

/** A Lease's holder is `HOST_ID`. */
function leads(host: string, process: string, lab: LabState, { leaderLeases }: Objects): boolean {
  if (process === 'etcd') return lab.etcdLeaders.includes(host);
  const lease = leaderLeases.get({ namespace: LEADER_NAMESPACE, name: `kube-${process}` });
  return lease?.spec?.holderIdentity?.startsWith(`${host}_`) ?? false;
}

type HostsView = Pick<View, 'totals' | 'hosts' | 'otherNodes' | 'unscheduled'>;

export function hostsView(lab: LabState, objects: Objects, search: Search): HostsView {
  const foundOn = (node?: string): Pod[] => podsOn(objects, node).filter((pod) => search(keyOf(pod.metadata), node));
  const nodeView = (name: string, podLimit: number): NodeView => ({
    name,
    status: nodeStatus(objects.nodes.get(name)),
    pods: podList(foundOn(name), podLimit),
  });
  const squares = (names: readonly string[]): NodeView[] =>
    names.map((name) => nodeView(name, 0)).filter(({ name, pods }) => pods.total > 0 || search(name));

  const hosts = lab.hosts.map((host): HostView => ({
    ...host,
    processes: lab.processes
      .filter((process) => process.host === host.name)
      .map(({ name, state }) => ({ name, state, leads: state === 'running' && leads(host.name, name, lab, objects) })),
    nodes: host.nodes.includes(host.name) ? [nodeView(host.name, MAX_PODS_ON_CARD)] : squares(host.nodes),
  }));
  const hosted = new Set(lab.hosts.flatMap((host) => host.nodes));
  const [nodes, pods] = [objects.nodes.list(), objects.pods.list().filter(isPodActive)];
  return {
    hosts,
    otherNodes: squares(nodes.map(({ metadata }) => keyOf(metadata)).filter((name) => !hosted.has(name))),
    unscheduled: podList(foundOn(), MAX_PODS_ON_CARD),
    totals: {
      nodes: nodes.length,
      readyNodes: nodes.filter(isReady).length,
      pods: pods.length,
      readyPods: pods.filter(isPodReady).length,
    },
  };
}
