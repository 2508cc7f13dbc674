import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, isIP, isIPv6 } from 'node:net';
import type { Address } from '#process/listen';
import { framed, messagesIn } from './framing.ts';
import type { Forward } from './respond.ts';

export const DNS_PORT = 53;
const TIMEOUT_MS = 2000;
/** Each holds a socket. Past this many, a query fails at once. */
const MAX_QUERIES_IN_FLIGHT = 1000;

/** The cluster's own server is left out, or a query would go round for ever. */
export function nameserversIn(resolvConf: string, clusterDns: string): Address[] {
  return [...resolvConf.matchAll(/^[ \t]*nameserver[ \t]+([^\s#;]+)/gm)]
    .map(([, host = '']) => ({ host, port: DNS_PORT }))
    .filter(({ host }) => isIP(host) && host !== clusterDns);
}

/** A socket of its own gives each query an unguessable port, and the kernel lets only the server's replies in. */
async function askOverUdp(query: Buffer, { host, port }: Address, signal: AbortSignal): Promise<Buffer> {
  const socket = createSocket(isIPv6(host) ? 'udp6' : 'udp4');
  try {
    socket.connect(port, host);
    await once(socket, 'connect', { signal });
    socket.send(query);
    return ((await once(socket, 'message', { signal })) as [Buffer])[0];
  } finally {
    socket.close();
  }
}

async function askOverTcp(query: Buffer, server: Address, signal: AbortSignal): Promise<Buffer | undefined> {
  const socket = connect({ ...server, signal });
  socket.write(framed(query));
  for await (const reply of messagesIn(socket)) return reply;
  return undefined;
}

/** Tries the servers in order. */
export function forwardTo(servers: readonly Address[]): Forward {
  let inFlight = 0;
  return async (query, protocol) => {
    const ask = protocol === 'UDP' ? askOverUdp : askOverTcp;
    for (const server of servers) {
      if (inFlight >= MAX_QUERIES_IN_FLIGHT) break;
      inFlight++;
      const reply = await ask(query, server, AbortSignal.timeout(TIMEOUT_MS)).catch(() => undefined);
      inFlight--;
      if (reply) return reply;
    }
    return undefined;
  };
}
