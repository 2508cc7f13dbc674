import { createServer, type Socket } from 'node:net';
import { Counter, Gauge } from 'prom-client';
import { listen } from '#process/listen';
import type { Balancer } from '../services/balancer.ts';
import { dial, type DialSettings, SOCKET_OPTIONS } from './dial.ts';
import { connectReadingInto } from './direct-read.ts';
import type { Listener, RelayOptions } from './listener.ts';

/** For each Service port. More are closed at once, which leaves descriptors for the other Services. */
const MAX_CONNECTIONS = 30_000;

const connections = new Counter({ name: 'kube_proxy_connections_total', help: 'TCP connections accepted' });
const unserved = new Counter({ name: 'kube_proxy_unserved_total', help: 'TCP connections that no backend took' });
const open = new Gauge({ name: 'kube_proxy_open_connections', help: 'TCP connections being relayed' });

/** A reset tells the peer that the stream broke, where a plain close would pass for its end. */
function abort(socket: Socket): void {
  const isShuttingDown = socket.writableEnded && !socket.writableFinished;
  if (socket.destroyed || isShuttingDown || 'encrypted' in socket) socket.destroy();
  else socket.resetAndDestroy();
}

/** A peer that has gone looks the same as one that has only finished sending, so silence has to tell them apart. */
function abortWhenSilent(ended: Socket, other: Socket, timeoutMs: number): void {
  other.setTimeout(timeoutMs).on('timeout', () => {
    const isHeldUpByReader = ended.writableLength > 0 || other.writableLength > 0;
    if (isHeldUpByReader) other.setTimeout(timeoutMs);
    else [ended, other].forEach(abort);
  });
}

function carry(from: Socket, to: Socket, halfCloseTimeoutMs: number): void {
  from.on('data', (chunk: Buffer) => to.write(chunk) || from.pause());
  to.on('drain', () => from.resume());
  from.on('error', () => abort(to));
  from.on('end', () => {
    to.end();
    if (!to.readableEnded) abortWhenSilent(from, to, halfCloseTimeoutMs);
  });
  from.resume();
}

/** Joins two sockets. A slow reader slows the writer, and either side can stop sending and still receive. */
export function splice(client: Socket, backend: Socket, halfCloseTimeoutMs: number): void {
  if (client.destroyed) return abort(backend);
  carry(client, backend, halfCloseTimeoutMs);
  carry(backend, client, halfCloseTimeoutMs);
}

export async function listenTcp(balancer: Balancer, options: RelayOptions): Promise<Listener> {
  const { address, clock, log, halfCloseTimeoutMs } = options;

  async function serve(client: Socket): Promise<void> {
    connections.inc();
    open.inc();
    client.on('error', () => {}).on('close', () => open.dec());
    const { remoteAddress } = client;
    const settings: DialSettings = { open: (target) => connectReadingInto(client, target) };
    const backend = remoteAddress === undefined ? undefined : await dial(balancer, remoteAddress, clock, settings);
    if (backend) return splice(client, backend, halfCloseTimeoutMs);
    unserved.inc();
    abort(client);
  }

  const server = createServer({ ...SOCKET_OPTIONS, pauseOnConnect: true }, (client) => void serve(client));
  server.maxConnections = MAX_CONNECTIONS;
  const port = await listen(server, { host: address, port: 0 });
  server.on('error', (error) => log.warn(`${balancer.route.key}: ${error.message}`));
  // Connections that are open carry on.
  return { port, close: () => void server.close() };
}
