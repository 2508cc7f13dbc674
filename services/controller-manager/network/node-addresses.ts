import { sameJson } from '#api/equal';
import type { Node } from '#api/types';
import { isNodeReady } from '../nodes/lifecycle.ts';

const addressOf = (node: Node): string[] =>
  isNodeReady(node)
    ? (node.status.addresses ?? [])
        .filter(({ type }) => type === 'InternalIP')
        .map(({ address }) => address)
        .slice(0, 1)
    : [];

/** Enough for any client to choose from, and few enough that a large cluster's statuses stay small. */
const MAX_ADDRESSES = 16;

/** Where the proxy on each Ready node can be reached. */
export const nodeAddresses = (nodes: readonly Node[]): string[] =>
  [...new Set(nodes.flatMap(addressOf))].sort().slice(0, MAX_ADDRESSES);

export const servesDifferently = (now: Node, before: Node): boolean => !sameJson(addressOf(now), addressOf(before));
