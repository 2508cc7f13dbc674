// The agent's side: it reports on one host, and carries out the supervisor's orders.
import { rm } from 'node:fs/promises';
import { WebSocket } from 'ws';
import { type Clock, sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Logger } from '#process/log';
import { nft } from '../ground/namespaces/network.ts';
import type { RuledHost } from '../host/ruled-host.ts';
import { Turns } from '../host/turns.ts';
import { takesImages } from '../supervisor/fleet.ts';
import { dropRules } from './drops.ts';
import { fetchImages, type HubAccess, tlsOptions } from './hub-client.ts';
import {
  type Drop,
  HUB_PORT,
  MAX_MESSAGE_BYTES,
  type NumberedOrder,
  type Order,
  type Report,
  REPORT_INTERVAL_MS,
} from './protocol.ts';
import { hangUpOnSilence } from './watchdog.ts';

const REDIAL_MS = 500;

export interface AgentParts {
  readonly host: RuledHost;
  readonly hub: HubAccess;
  /** Where the host's loaded images are. */
  readonly imageFolder: string;
  /** Shared with whatever else changes the host. */
  readonly turns: Turns;
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

class Orders {
  readonly #parts: AgentParts;
  /** Packet rules do not wait for a download. */
  readonly #ruleTurns = new Turns();
  #isDropping = false;

  constructor(parts: AgentParts) {
    this.#parts = parts;
  }

  carryOut(order: Order): Promise<void> {
    if (order.verb === 'drop') return this.#ruleTurns.take(() => this.#drop(order.drops));
    const { host, hub, imageFolder, turns, signal } = this.#parts;
    return turns.take(async () => {
      signal.throwIfAborted();
      if (order.verb === 'import-images') return this.#importImages();
      if (order.verb === 'boot' && host.power === 'off' && host.nodes.length > 0) await fetchImages(hub, imageFolder);
      return host.obey(order);
    });
  }

  async #drop(drops: readonly Drop[]): Promise<void> {
    if (this.#isDropping || drops.length > 0) await nft(this.#parts.env, [], dropRules(drops));
    this.#isDropping = drops.length > 0;
  }

  async #importImages(): Promise<void> {
    const { host, hub, imageFolder } = this.#parts;
    if (!takesImages(host)) return;
    const fetched = await fetchImages(hub, imageFolder);
    await host.obey({ verb: 'import-images' }).catch(async (error: unknown) => {
      // A bad archive would fail every later boot.
      await Promise.all(fetched.map((path) => rm(path)));
      throw error;
    });
  }
}

/** One connection, to its end. */
async function converse(orders: Orders, { host, hub, clock, log, signal }: AgentParts): Promise<void> {
  const socket = new WebSocket(`wss://${hub.host}:${HUB_PORT}/`, { ...tlsOptions(hub), maxPayload: MAX_MESSAGE_BYTES });
  const over = new AbortController();
  const hangUp = (): void => socket.terminate();
  signal.addEventListener('abort', hangUp, { signal: over.signal });
  hangUpOnSilence(socket, 'pong', clock);

  function report(answer?: Report['answer']): void {
    const { address, power, bootId, processes } = host;
    socket.send(JSON.stringify({ address, power, bootId, processes, answer }));
  }
  async function keepReporting(): Promise<void> {
    // Images may have been loaded while this host was away.
    orders.carryOut({ verb: 'import-images' }).catch((error: unknown) => log.warn(messageOf(error)));
    while (!over.signal.aborted) {
      report();
      socket.ping();
      await sleep(clock, REPORT_INTERVAL_MS, over.signal);
    }
  }
  socket.once('open', () => void keepReporting());
  socket.on('message', (data: Buffer) => {
    const { id, order } = JSON.parse(data.toString()) as NumberedOrder;
    orders.carryOut(order).then(
      () => report({ id }),
      (error: unknown) => report({ id, error: messageOf(error) }),
    );
  });
  await new Promise((resolve) => socket.on('error', () => {}).once('close', resolve));
  over.abort();
}

/** Runs until the signal aborts. Nothing that the host does depends on the supervisor being there. */
export async function serveHub(parts: AgentParts): Promise<void> {
  const { clock, log, signal } = parts;
  const orders = new Orders(parts);
  const complain = (error: unknown): void => log.warn(messageOf(error));
  while (!signal.aborted) {
    await converse(orders, parts).catch(complain);
    // No cut outlives the supervisor that could heal it.
    await orders.carryOut({ verb: 'drop', drops: [] }).catch(complain);
    await sleep(clock, REDIAL_MS, signal);
  }
}
