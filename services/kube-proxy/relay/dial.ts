import { connect, type Socket, type TcpNetConnectOpts } from 'node:net';
import type { Cancel, Clock } from '#process/clock';
import type { Balancer } from '../services/balancer.ts';
import type { Backend } from '../services/table.ts';

/** The kernel answers a handshake, not the program, so even a busy backend takes far less than this. */
export const STALL_MS = 200;
const GIVE_UP_MS = 10_000;

/** Probes find a peer that lost power, which would otherwise hold its connection for ever. */
export const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 };

export interface DialSettings {
  /** A backend that has just been chosen. */
  readonly first?: Backend;
  readonly open?: (options: TcpNetConnectOpts) => Socket;
}

/**
 * Connects to one of the balancer's backends, or gives undefined. One that refuses is followed by the next.
 * One that is silent is raced against the next, since it may only be slow.
 */
export function dial(
  balancer: Balancer,
  client: string,
  clock: Clock,
  { first, open = connect }: DialSettings = {},
): Promise<Socket | undefined> {
  return new Promise((resolve) => {
    const tried: string[] = [];
    const connecting = new Set<Socket>();
    let cancelTimer: Cancel | undefined;

    function finish(winner?: Socket): void {
      cancelTimer?.();
      if (!winner) balancer.count('failed');
      for (const socket of connecting) if (socket !== winner) socket.destroy();
      connecting.clear();
      resolve(winner);
    }

    function moveOnFrom(backend: Backend): void {
      balancer.failed(backend);
      balancer.count('missed', backend.address);
      // The failure of an earlier try leaves the latest one its time.
      if (backend.key === tried.at(-1) || connecting.size === 0) tryNext();
    }

    function tryNext(backend: Backend | undefined = balancer.choose(client, tried)): void {
      cancelTimer?.();
      if (!backend) {
        if (connecting.size === 0) finish();
        else cancelTimer = clock.after(GIVE_UP_MS, finish);
        return;
      }
      tried.push(backend.key);
      const socket = open({ host: backend.address, port: backend.port, ...SOCKET_OPTIONS });
      connecting.add(socket);
      socket.on('error', () => connecting.delete(socket) && moveOnFrom(backend));
      socket.on('connect', () => {
        balancer.succeeded(client, backend);
        balancer.count('served', backend.address);
        finish(socket);
      });
      // After this process has been held up, timers run before sockets are read. The answer may be there already.
      cancelTimer = clock.after(STALL_MS, () => setImmediate(() => connecting.has(socket) && moveOnFrom(backend)));
    }

    tryNext(first);
  });
}
