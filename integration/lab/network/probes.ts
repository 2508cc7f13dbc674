// What the network tests do as a client. They run both in the test's own process and inside pods.
import { createSocket, type Socket } from 'node:dgram';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';

/** Who answered and what it saw, or else an error code or `silence`. */
export interface Sighting {
  readonly pod?: string;
  readonly client?: string;
  readonly port?: number;
  readonly bytes?: number;
  /** Every address from which the pod has had a datagram. */
  readonly senders?: string[];
  readonly failure?: string;
}

export interface Attempt {
  readonly host: string;
  readonly port: number;
  /** How much to send. The backend sends as much back. */
  readonly bytes?: number;
  readonly patienceMs?: number;
}

const PATIENCE_MS = 10_000;
const UDP_PATIENCE_MS = 500;

async function sight(exchange: () => Promise<string>): Promise<Sighting> {
  try {
    return JSON.parse(await exchange()) as Sighting;
  } catch (error) {
    const { code = 'garbled' } = error as NodeJS.ErrnoException;
    return { failure: code === 'ABORT_ERR' ? 'silence' : code };
  }
}

/** All datagrams leave from one socket, so that to the kernel they are one long flow. */
let udpSocket: Socket | undefined;

export const probes = {
  tcp: ({ host, port, bytes = 0, patienceMs = PATIENCE_MS }: Attempt): Promise<Sighting> =>
    sight(() => text(connect({ host, port, signal: AbortSignal.timeout(patienceMs) }).end(Buffer.alloc(bytes)))),

  udp: ({ host, port, bytes = 1 }: Attempt): Promise<Sighting> =>
    sight(async () => {
      udpSocket ??= createSocket('udp4').unref();
      udpSocket.send(Buffer.alloc(bytes), port, host);
      return String((await once(udpSocket, 'message', { signal: AbortSignal.timeout(UDP_PATIENCE_MS) }))[0]);
    }),

  /** Sends one datagram from another of this host's addresses. */
  async sendFrom({ source, host, port }: Attempt & { source: string }): Promise<string> {
    const socket = createSocket('udp4');
    await once(socket.bind(0, source), 'listening');
    await new Promise((resolve) => socket.send('hello', port, host, resolve));
    socket.close();
    return source;
  },

  dns: ({ name, type }: { name: string; type: string }): Promise<unknown> => {
    const resolver = new Resolver();
    resolver.setServers(['10.96.0.10']);
    return resolver.resolve(name, type).catch((error: NodeJS.ErrnoException) => error.code);
  },
};

export type Probes = typeof probes;
