import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { hasCode, UserError } from './errors.ts';

export interface Address {
  readonly host: string;
  readonly port: number;
}

export function parseAddress(text: string): Address {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (host === undefined) throw new UserError(`"${text}" is not an address: write it as HOST:PORT`);
  return { host: host || '0.0.0.0', port: Number(port) };
}

/** Resolves to the port, which the kernel chooses when asked for port 0. */
export async function listen(server: Server, { host, port }: Address): Promise<number> {
  try {
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
  } catch (error) {
    if (!hasCode(error, 'EADDRINUSE')) throw error;
    throw new UserError(`${host}:${port} is taken: stop what listens there, or choose another port`);
  }
  return (server.address() as AddressInfo).port;
}
