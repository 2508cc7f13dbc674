import { createSocket, type Socket } from 'node:dgram';
import { once } from 'node:events';
import type { Clock } from '#process/clock';
import type { Logger } from '#process/log';

export interface RelayOptions {
  /** The local address to listen on. The kernel chooses the port. */
  readonly address: string;
  readonly clock: Clock;
  readonly log: Logger;
  readonly halfCloseTimeoutMs: number;
}

export interface Listener {
  readonly port: number;
  close(): void;
}

export async function bindUdp({ address, log }: RelayOptions): Promise<Socket> {
  const socket = createSocket('udp4');
  await once(socket.bind(0, address), 'listening');
  return socket.on('error', (error) => log.debug(`UDP: ${error.message}`));
}
