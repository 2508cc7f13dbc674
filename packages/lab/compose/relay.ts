import { connect, createServer, type Server, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import type { Address } from '#process/listen';

export interface RelayTarget {
  readonly address: Address;
  /** A connection alone proves nothing: the kernel accepts it even for a frozen container. */
  readonly isAlive: () => Promise<boolean>;
}

/**
 * Passes each connection to one of `targets`, as a load balancer in front of a NodePort does. It keeps to one for as
 * long as that lives, so that a user sees one kube-proxy's round robin and not a mixture of three.
 */
export function createRelay(targets: readonly RelayTarget[]): Server {
  let order = targets;
  async function pass(client: Socket): Promise<void> {
    for (const target of order) {
      if (!(await target.isAlive())) continue;
      order = [target, ...order.filter((other) => other !== target)];
      const server = connect({ ...target.address, noDelay: true, allowHalfOpen: true });
      // An open connection must not keep the process from stopping.
      pipeline(client.unref(), server.unref(), client, () => {});
      return;
    }
    client.destroy();
  }
  return createServer({ noDelay: true, allowHalfOpen: true }, (client) => void pass(client.on('error', () => {})));
}
