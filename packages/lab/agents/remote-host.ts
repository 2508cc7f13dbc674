import type { WebSocket } from 'ws';
import { type Deferred, deferred } from '#process/deferred';
import { UserError } from '#process/errors';
import type { RuledHost } from '../host/ruled-host.ts';
import { type Drop, type NumberedOrder, type Order, parseReport, type Report } from './protocol.ts';

export interface RemoteHostOptions {
  readonly name: string;
  readonly isNode: boolean;
  /** What the user can do about an agent that does not answer. */
  readonly advice: string;
  /** The host has come, has gone, or has another power. */
  readonly onChange: () => void;
}

interface Link {
  readonly socket: WebSocket;
  readonly awaited: Map<number, Deferred<void>>;
  report?: Report;
  /** As JSON. An agent drops nothing on a new connection. */
  drops: string;
}

/** A host as its agent last described it, across the agent's connections. */
export class RemoteHost implements RuledHost {
  readonly name: string;
  readonly nodes: readonly string[];
  readonly isRemote = true;
  readonly #options: RemoteHostOptions;
  #link: Link | undefined;
  #ordersGiven = 0;

  constructor(options: RemoteHostOptions) {
    this.name = options.name;
    this.nodes = options.isNode ? [options.name] : [];
    this.#options = options;
  }

  get address(): string | null {
    return this.#link?.report?.address ?? null;
  }

  get power(): RuledHost['power'] {
    return this.#link?.report?.power ?? 'unreachable';
  }

  get bootId(): string | undefined {
    return this.#link?.report?.bootId;
  }

  get processes(): RuledHost['processes'] {
    return this.#link?.report?.processes ?? [];
  }

  /** The newer connection wins: the older is that of an agent which has died unnoticed. */
  attach(socket: WebSocket): void {
    this.#link?.socket.terminate();
    const link: Link = { socket, awaited: new Map(), drops: '[]' };
    this.#link = link;
    socket.on('message', (data: Buffer) => this.#hear(link, data.toString()));
    socket.once('close', () => {
      for (const outcome of link.awaited.values()) outcome.reject(this.#silence('stopped answering'));
      if (this.#link !== link) return;
      this.#link = undefined;
      this.#options.onChange();
    });
  }

  async obey(order: Order): Promise<void> {
    const link = this.#link;
    if (!link?.report) throw this.#silence('does not answer');
    const numbered: NumberedOrder = { id: ++this.#ordersGiven, order };
    const outcome = deferred();
    link.awaited.set(numbered.id, outcome);
    link.socket.send(JSON.stringify(numbered));
    await outcome.promise.finally(() => link.awaited.delete(numbered.id));
  }

  /** An agent that is lost meanwhile is no failure: it is told again when it is back. */
  async setDrops(drops: readonly Drop[]): Promise<void> {
    const link = this.#link;
    const text = JSON.stringify(drops);
    if (!link || link.drops === text) return;
    try {
      await this.obey({ verb: 'drop', drops });
      link.drops = text;
    } catch (error) {
      if (this.#link === link) throw error;
    }
  }

  #hear(link: Link, text: string): void {
    const report = parseReport(text);
    if (!report) return link.socket.terminate();
    const hasChanged = report.power !== link.report?.power;
    link.report = report;
    if (hasChanged) this.#options.onChange();
    const outcome = report.answer && link.awaited.get(report.answer.id);
    if (report.answer?.error === undefined) outcome?.resolve();
    else outcome?.reject(new UserError(report.answer.error));
  }

  #silence(how: string): UserError {
    return new UserError(`the agent of ${this.name} ${how}. ${this.#options.advice}`);
  }
}
