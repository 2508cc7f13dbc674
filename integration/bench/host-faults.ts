import type { Fault } from '#lab/supervisor/protocol';

/** The two ways in which the rows lose a host. */
export const HOST_FAULTS = {
  kill: (target: string): Fault => ({ action: 'kill', target }),
  partition: (target: string): Fault => ({ action: 'partition', target, peers: [], oneWay: false }),
};
