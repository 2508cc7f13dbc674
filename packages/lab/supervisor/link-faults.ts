import type { Cut } from '../ground/ground.ts';
import type { Fault } from './protocol.ts';

export type LinkFault = Extract<Fault, { action: 'partition' | 'loss' }>;

export const DEFAULT_LOSS_PERCENT = 30;

/** From 0 to 100, with or without the sign. */
export function parsePercent(text: string): number | undefined {
  const percent = Number.parseFloat(text);
  return /^\d+(\.\d+)?%?$/.test(text) && percent <= 100 ? percent : undefined;
}

/** The packets that a fault drops. A one-way partition drops those that its target sends. */
export function cutsOf(fault: LinkFault): Cut[] {
  const { target } = fault;
  if (fault.action === 'loss') {
    return [
      { from: target, percent: fault.percent },
      { to: target, percent: fault.percent },
    ];
  }
  const peers = fault.peers.length > 0 ? fault.peers : [undefined];
  return peers.flatMap((peer) => [
    { from: target, to: peer, percent: 100 },
    ...(fault.oneWay ? [] : [{ from: peer, to: target, percent: 100 }]),
  ]);
}

export function describeLinkFault(fault: LinkFault): string {
  if (fault.action === 'loss') return `loss ${fault.target} ${fault.percent}`;
  return ['partition', fault.target, ...fault.peers, ...(fault.oneWay ? ['--one-way'] : [])].join(' ');
}

/** A host has one rate of loss, and the same partition twice is one partition. */
export function withFault(faults: readonly LinkFault[], added: LinkFault): LinkFault[] {
  const keyOf = (fault: LinkFault): string => (fault.action === 'loss' ? fault.target : describeLinkFault(fault));
  return [...faults.filter((fault) => keyOf(fault) !== keyOf(added)), added];
}

/** What remains when one host is healed: other hosts stay cut off from their other peers. */
export function withoutHost(faults: readonly LinkFault[], host: string): LinkFault[] {
  return faults.flatMap((fault): LinkFault[] => {
    if (fault.target === host) return [];
    if (fault.action === 'loss' || !fault.peers.includes(host)) return [fault];
    const peers = fault.peers.filter((peer) => peer !== host);
    return peers.length > 0 ? [{ ...fault, peers }] : [];
  });
}
