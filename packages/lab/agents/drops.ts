// Between containers or machines the lab owns no switch, so the hosts at the ends of a cut drop its packets.
import type { Cut } from '../ground/ground.ts';
import { dropTable, dropVerdict } from '../ground/namespaces/rules.ts';
import { type Drop, HUB_PORT } from './protocol.ts';

/** A host with an address to itself. */
export interface End {
  readonly name: string;
  readonly address: string;
  readonly hasAgent: boolean;
}

/**
 * What the agent of `own` drops. A packet is dropped by its receiver, so that its sender is told nothing, and by its
 * sender only where the receiver has no agent. "Everyone" is the other ends: the rest of the world is left alone.
 */
export function dropsAt(own: End, ends: readonly End[], cuts: readonly Cut[]): Drop[] {
  const peers = ends.filter(({ name }) => name !== own.name);
  return cuts.flatMap(({ from, to, percent }) => {
    const covers = (sender: End, receiver: End): boolean =>
      (from ?? sender.name) === sender.name && (to ?? receiver.name) === receiver.name;
    return peers.flatMap((peer): Drop[] => [
      ...(covers(peer, own) ? [{ direction: 'in' as const, peer: peer.address, percent }] : []),
      ...(covers(own, peer) && !peer.hasAgent ? [{ direction: 'out' as const, peer: peer.address, percent }] : []),
    ]);
  });
}

const TABLE = 'ip pinnace-faults';
const SSH_PORT = 22;

/** The agent's own connection is spared, as it must hear of the healing, and so is SSH. */
export function dropRules(drops: readonly Drop[]): string {
  if (drops.length === 0) return dropTable(TABLE);
  const chain = (direction: Drop['direction'], hook: string, field: string): string => {
    const spared = ['sport', 'dport'].map((port) => `tcp ${port} { ${SSH_PORT}, ${HUB_PORT} } accept`);
    const rules = drops
      .filter((drop) => drop.direction === direction)
      .map(({ peer, percent }) => `ip ${field} ${peer} ${dropVerdict(percent)}`);
    return `chain ${hook} {\n${[`type filter hook ${hook} priority raw;`, ...spared, ...rules].join('\n')}\n}\n`;
  };
  return `${dropTable(TABLE)}table ${TABLE} {\n${chain('in', 'prerouting', 'saddr')}${chain('out', 'postrouting', 'daddr')}}\n`;
}
