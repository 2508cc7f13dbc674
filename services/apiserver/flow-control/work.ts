import type { Apiserver } from '../apiserver.ts';
import type { ApiRequest } from '../request.ts';

// On one event loop the scarce thing is CPU time, and that goes with the bytes that a request moves.

/** What any request costs, as if it were bytes. */
const BASE_COST = 16 * 1024;
/** A byte that comes in is parsed, checked and stored. One that goes out is only copied. */
const COST_PER_BODY_BYTE = 4;
/** From here a request takes a good part of a millisecond of CPU, and a level full of them would stall everybody. */
export const BULK_COST = 256 * 1024;

function listCost({ catalog }: Apiserver, request: ApiRequest): number {
  const resource = catalog.find(request);
  if (!resource || request.name) return 0;
  const limit = Number(request.options.get('limit')) > 0 ? Number(request.options.get('limit')) : Infinity;
  const prefix = resource.kind.namespaced && request.namespace ? `${request.namespace}/` : '';
  let [count, bytes] = [0, 0];
  resource.collection.scan({ prefix }, ({ json }) => (bytes += json.length) < BULK_COST && ++count < limit);
  // The scan stops once the list is known to be bulk. The rest is a guess from what it saw.
  return bytes < BULK_COST
    ? bytes
    : (bytes / (count + 1)) * Math.max(count + 1, Math.min(limit, resource.collection.size));
}

export function estimateCost(api: Apiserver, request: ApiRequest): number {
  const isList = request.verb === 'list' || request.verb === 'deletecollection';
  return BASE_COST + (isList ? listCost(api, request) : COST_PER_BODY_BYTE * (request.bodyBytes ?? 0));
}
