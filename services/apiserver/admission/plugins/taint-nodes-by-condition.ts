import { Node } from '#api/kinds';
import { CREATE, type Hook, mutating } from '../plugin.ts';

const NOT_READY = 'node.kubernetes.io/not-ready';

/** A new node takes no pods until the controller-manager has seen that it is Ready, and has removed this taint. */
export const taintNodesByCondition = (): Hook[] => [
  mutating(Node, CREATE, ({ spec }) => {
    const taints = (spec.taints ??= []);
    if (taints.some(({ key, effect }) => key === NOT_READY && effect === 'NoSchedule')) return;
    taints.push({ key: NOT_READY, effect: 'NoSchedule' });
  }),
];
