import { connect, type Socket } from 'node:net';
import type { Cancel, Clock } from '#process/clock';
import { hasCode } from '#process/errors';
import { STALL_MS } from '../relay/dial.ts';
import type { Backend } from '../services/table.ts';

/** Below what common servers allow, so that a backend seldom closes a connection just as it is taken. */
const IDLE_LIMIT_MS = 1500;
/** More are closed. */
const MAX_IDLE_PER_BACKEND = 128;
const IDLE_EVENTS = ['data', 'end', 'close'];

/** Connections to backends between one request and the next. Which backend a request goes to is not decided here. */
export class KeptConnections {
  readonly #clock: Clock;
  /** By the backend's key. Each comes with what ends its idleness. */
  readonly #idle = new Map<string, Map<Socket, Cancel>>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  keep(socket: Socket): void {
    const key = `${socket.remoteAddress}:${socket.remotePort}`;
    const idle = this.#idle.get(key) ?? new Map<Socket, Cancel>();
    if (!socket.readable || idle.size >= MAX_IDLE_PER_BACKEND) return void socket.destroy();
    const release = (): void => {
      cancelTimer();
      for (const event of IDLE_EVENTS) socket.off(event, drop);
      if (idle.delete(socket) && idle.size === 0) this.#idle.delete(key);
    };
    const drop = (): void => {
      release();
      socket.destroy();
    };
    const cancelTimer = this.#clock.after(IDLE_LIMIT_MS, drop);
    // Whatever a backend says unasked would pass for the next client's reply.
    for (const event of IDLE_EVENTS) socket.on(event, drop);
    this.#idle.set(key, idle.set(socket, release));
  }

  take({ key }: Backend): Socket | undefined {
    const [[socket, release] = []] = this.#idle.get(key) ?? [];
    release?.();
    return socket;
  }
}

/**
 * On a kept connection a backend that has lost power looks like one that is slow. So when a reply is late a new
 * connection is tried, and `onGone` runs if not even a refusal comes back.
 */
export function watchForLoss({ address, port }: Backend, clock: Clock, onGone: () => void): Cancel {
  let probe: Socket | undefined;
  let cancelTimer = clock.after(STALL_MS, () => {
    probe = connect({ host: address, port }, stop);
    probe.on('error', (error) => (hasCode(error, 'ECONNREFUSED') ? stop() : onGone()));
    // After this process has been held up, timers run before sockets are read. The answer may be there already.
    cancelTimer = clock.after(STALL_MS, () => setImmediate(() => probe?.destroyed === false && onGone()));
  });
  function stop(): void {
    cancelTimer();
    probe?.destroy();
  }
  return stop;
}
