// How labs that start side by side share out the machine. A claim is a listening socket, so it ends with its holder.
import { once } from 'node:events';
import { createServer, type ListenOptions, type Server } from 'node:net';
import { hasCode, UserError } from '#process/errors';

async function claim(options: ListenOptions): Promise<Server | undefined> {
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen(options), 'listening');
    return server;
  } catch (error) {
    if (hasCode(error, 'EADDRINUSE')) return undefined;
    throw error;
  }
}

export async function isPortFree(port: number): Promise<boolean> {
  const server = await claim({ host: '127.0.0.1', port });
  server?.close();
  return server !== undefined;
}

export async function claimApiPort(port: number): Promise<Server> {
  const fix = 'Choose another with --port (0 picks a free one)';
  const server = await claim({ host: '127.0.0.1', port }).catch((error: unknown) => {
    throw hasCode(error, 'EACCES') ? new UserError(`only root may listen on port ${port}. ${fix}`) : error;
  });
  if (!server) throw new UserError(`port ${port} on 127.0.0.1 is taken. ${fix}, or stop what listens there`);
  return server;
}

export interface RangeClaim {
  readonly index: number;
  release(): void;
}

/** Claims the first of the candidates that no other lab has and that `isFree` passes. */
export async function claimRange(
  kind: string,
  candidates: readonly number[],
  isFree: (index: number) => boolean | Promise<boolean>,
): Promise<RangeClaim | undefined> {
  for (const index of candidates) {
    // The leading NUL makes it an abstract socket: it has no file, and belongs to the network namespace as ports do.
    const server = await claim({ path: `\0pinnace-${kind}-${index}` });
    if (!server) continue;
    if (await isFree(index)) return { index, release: () => void server.close() };
    server.close();
  }
  return undefined;
}

/** Every index below `count`, with the one from the last run first. */
export function preferring(last: number | undefined, count: number): number[] {
  const all = Array.from({ length: count }, (_, index) => index);
  return last === undefined ? all : [last, ...all.filter((index) => index !== last)];
}
