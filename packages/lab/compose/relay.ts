import { once } from 'node:events';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import type { Address } from '#process/listen';

/** A node that is dead answers nothing, and one that lives answers across a bridge within a millisecond. */
const CONNECT_LIMIT_MS = 500;

async function tryConnect(address: Address): Promise<Socket | undefined> {
  const socket = connect({ ...address, noDelay: true, allowHalfOpen: true });
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_LIMIT_MS) });
    return socket;
  } catch {
    socket.destroy();
    return undefined;
  }
}

/**
 * Passes each connection to one of `targets`, as a load balancer in front of a NodePort does. It keeps to one for as
 * long as that answers, so that a user sees one kube-proxy's round robin and not a mixture of three.
 */
export function createRelay(targets: readonly Address[]): Server {
  let order = targets;
  async function pass(client: Socket): Promise<void> {
    for (const target of order) {
      const server = await tryConnect(target);
      if (!server) continue;
      order = [target, ...order.filter((other) => other !== target)];
      // An open connection must not keep the process from stopping.
      pipeline(client.unref(), server.unref(), client, () => {});
      return;
    }
    client.destroy();
  }
  return createServer({ noDelay: true, allowHalfOpen: true }, (client) => void pass(client.on('error', () => {})));
}
