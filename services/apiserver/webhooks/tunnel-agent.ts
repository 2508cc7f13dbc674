import { Agent, type RequestOptions } from 'node:https';
import type { Duplex } from 'node:stream';
import { connect, type ConnectionOptions } from 'node:tls';

const IDLE_CONNECTION_MS = 30_000;

export interface TunnelOptions extends RequestOptions {
  readonly openTunnel?: () => Promise<Duplex>;
}

/** Speaks TLS inside the tunnel that a request's options open, and keeps the connection for later requests to that address. */
class TunnelAgent extends Agent {
  override createConnection(options: TunnelOptions, done?: (error: Error | null, socket: Duplex) => void): undefined {
    options.openTunnel?.().then(
      (socket) => done?.(null, connect({ ...(options as ConnectionOptions), socket })),
      (error: Error) => done?.(error, undefined as never),
    );
  }
}

export const tunnelAgent = new TunnelAgent({ keepAlive: true, timeout: IDLE_CONNECTION_MS });
