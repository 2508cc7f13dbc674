// The `traffic` record: what one kube-proxy did with one Service's TCP connections in one second.
import type { Happening } from './record.ts';

/** A connection is `served` by a backend or has `failed` with all of them. A backend that it tried in vain `missed` it. */
export type Outcome = 'served' | 'missed' | 'failed';

export interface TrafficCount {
  readonly outcome: Outcome;
  /** The backend's. A connection that failed has none. */
  readonly address: string;
  readonly count: number;
}

/** Each of the record's details is a count under such a name. */
export const countName = (outcome: Outcome, address: string = ''): string =>
  address ? `${outcome} ${address}` : outcome;

export function countsIn({ details = {} }: Pick<Happening, 'details'>): TrafficCount[] {
  return Object.entries(details).flatMap(([name, count]) => {
    const [outcome, address = ''] = name.split(' ');
    const isKnown = outcome === 'served' || outcome === 'missed' || outcome === 'failed';
    return isKnown && typeof count === 'number' ? [{ outcome, address, count }] : [];
  });
}

export const totalOf = (counts: readonly TrafficCount[], outcome: Outcome): number =>
  counts.reduce((sum, each) => sum + (each.outcome === outcome ? each.count : 0), 0);
