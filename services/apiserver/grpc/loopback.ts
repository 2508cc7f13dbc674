import { type ApiCall, Client, toWire, type Transport } from '#client/client';
import { pinnace } from '#rpc/generated/api';
import type { Apiserver } from '../apiserver.ts';
import { APISERVER } from '../authentication/users.ts';
import type { ApiRequest } from '../request.ts';
import { refusal, requestOf, serveCall } from './calls.ts';

/** For the apiserver's own work on a resource that the catalog does not serve. */
export const ownRequest = (call: ApiCall): ApiRequest => requestOf(toWire(call), APISERVER);

/** The client that other processes have, with a function call in the place of the network and the guard. */
export function createLoopbackClient(api: Apiserver): Client<Transport> {
  return new Client({
    async call(call) {
      const answer = await serveCall(api, requestOf(call, APISERVER), call).catch((error: unknown) =>
        refusal(api, error),
      );
      return new pinnace.Reply(answer);
    },
    close() {},
  });
}
