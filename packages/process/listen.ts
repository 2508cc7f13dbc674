import { once } from 'node:events';
import { openSync, rmSync } from 'node:fs';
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

/** A socket's path may have only 107 bytes. This is a short one for any folder, good until the process ends. */
export const shortPathTo = (folder: string): string => `/proc/self/fd/${openSync(folder, 'r')}`;

/** Only for a path that is the caller's alone, as it replaces whatever an earlier run left there. */
export async function listenOnFile(server: Server, path: string): Promise<void> {
  rmSync(path, { force: true });
  await once(server.listen(path), 'listening');
}
