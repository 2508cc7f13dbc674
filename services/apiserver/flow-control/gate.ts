import { Lease } from '#api/kinds';
import { UserError } from '#process/errors';
import { flag, type FlagValues } from '#process/flags';
import type { Apiserver } from '../apiserver.ts';
import { AUTHENTICATED, MASTERS } from '../authentication/users.ts';
import { isRead } from '../authorization/attributes.ts';
import type { ApiRequest, MaybePromise } from '../request.ts';
import { priorityAndFairness, type TakeSeat } from './priority-and-fairness.ts';
import { type Leave, Seats } from './seats.ts';
import { BULK_COST, estimateCost } from './work.ts';

export const flowControlFlags = {
  'max-requests-inflight': flag.integer(400, 'How many reads run at once. 0 is no limit'),
  'max-mutating-requests-inflight': flag.integer(200, 'How many writes run at once. 0 is no limit'),
  'enable-priority-and-fairness': flag.boolean(
    true,
    'Divide the sum of the two limits among priority levels, with fair queues',
  ),
};

const withoutSeat: Leave = () => {};

/** Two counters and no queues: what is over the limit gets 429. */
function inFlightLimits({ clock }: Apiserver, maxReads: number, maxWrites: number): TakeSeat {
  const reads = new Seats(clock).configure(maxReads || Infinity);
  const writes = new Seats(clock).configure(maxWrites || Infinity);
  return (request, cost) =>
    request.user.groups.includes(MASTERS) ? withoutSeat : (isRead(request) ? reads : writes).take('', cost);
}

/** A Lease that is renewed late looks like a dead node or a dead leader, which would turn load into an outage. */
const isHeartbeat = ({ group, resource, name, user }: ApiRequest): boolean =>
  resource === Lease.resource && group === Lease.group && name !== '' && user.groups.includes(AUTHENTICATED);

/** Is there room? Resolves once the request may run, or refuses it with 429. */
export function createFlowControl(
  flags: FlagValues<typeof flowControlFlags>,
  api: Apiserver,
): (request: ApiRequest) => MaybePromise<Leave> {
  const {
    'max-requests-inflight': maxReads,
    'max-mutating-requests-inflight': maxWrites,
    'enable-priority-and-fairness': isFair,
  } = flags;
  if (isFair && maxReads + maxWrites === 0) {
    throw new UserError('both limits on requests in flight are 0, which takes --enable-priority-and-fairness=false');
  }
  const takeSeat = isFair ? priorityAndFairness(api, maxReads + maxWrites) : inFlightLimits(api, maxReads, maxWrites);
  return (request) => {
    const cost = estimateCost(api, request);
    return cost < BULK_COST && isHeartbeat(request) ? withoutSeat : takeSeat(request, cost);
  };
}
