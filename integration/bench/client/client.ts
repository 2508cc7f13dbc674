import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import type { KubeObject } from '#api/kind';
import type { ListMeta } from '#api/types';
import { readKubeconfig } from '#client/kubeconfig';
import { deferred } from '#process/deferred';
import { timeMs, times } from '../row.ts';
import { Connection } from './connection.ts';

export const CLIENTS = 64;
/** More than two events of `typicalPod`: the last whole one, and one that was cut short. */
const TAIL_BYTES = 8000;

export const JSON_TYPE = 'application/json';
/** What typed client-go accepts, and so most operators. */
export const AS_CLIENT_GO = 'application/vnd.kubernetes.protobuf, application/json';
export const MERGE_PATCH = 'application/merge-patch+json';

/** A request's bytes. They are made before the clock starts. */
export function request(method: string, path: string, body?: object, type = JSON_TYPE, accept = JSON_TYPE): Buffer {
  const payload = Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body) ?? '');
  const content = body ? `Content-Type: ${type}\r\nContent-Length: ${payload.length}\r\n` : '';
  const head = `${method} ${path} HTTP/1.1\r\nHost: kubernetes\r\nUser-Agent: bench\r\nAccept: ${accept}\r\n${content}\r\n`;
  return Buffer.concat([Buffer.from(head), payload]);
}

export const withHeader = (header: string, bytes: Buffer): Buffer =>
  Buffer.from(bytes.toString('latin1').replace('\r\n', `\r\n${header}\r\n`), 'latin1');

/** The same request, which the admin makes in another user's name. */
export const asUser = (user: string, bytes: Buffer): Buffer => withHeader(`Impersonate-User: ${user}`, bytes);

/** Sends every call, 64 at a time, and gives the milliseconds that it took. */
export function timeInParallel<T>(calls: readonly T[], send: (call: T) => Promise<unknown>): Promise<number> {
  const queue = calls.values();
  async function sendInTurn(): Promise<void> {
    for (const call of queue) await send(call);
  }
  return timeMs(() => Promise.all(times(CLIENTS, sendInTurn)));
}

export interface Watch {
  /** Resolves when the watcher says that it has seen enough, and fails if the stream ends before. */
  readonly done: Promise<void>;
}

/** The server ended it. */
class WatchEnded extends Error {}

function watchOf(done: Promise<void>): Watch {
  // Its failure belongs to whoever awaits it later.
  done.catch(() => undefined);
  return { done };
}

function resumedAt(path: string, resourceVersion: string): string {
  const { pathname, searchParams } = new URL(path, 'https://localhost');
  searchParams.set('resourceVersion', resourceVersion);
  return `${pathname}?${searchParams.toString()}`;
}

/** The one client that drives both clusters, as their admin. */
export class Client {
  readonly kubeconfigFile: string;
  readonly #options: ConnectionOptions;
  readonly #opened: Connection[] = [];
  readonly #idle: Connection[] = [];

  constructor(kubeconfigFile: string) {
    const { server, ca, cert, key } = readKubeconfig(kubeconfigFile);
    const { hostname, port } = new URL(server);
    this.kubeconfigFile = kubeconfigFile;
    this.#options = { host: hostname, port: Number(port), secureContext: createSecureContext({ ca, cert, key }) };
  }

  async take(): Promise<Connection> {
    const idle = this.#idle.pop();
    if (idle) return idle;
    const connection = await Connection.open(this.#options);
    this.#opened.push(connection);
    return connection;
  }

  /** For setting up and checking, where the client's own cost does not matter. */
  async call<T = unknown>(method: string, path: string, body?: object, type?: string): Promise<T> {
    const connection = await this.take();
    const parts: Buffer[] = [];
    await connection.send(request(method, path, body, type), { onBody: (bytes) => parts.push(Buffer.from(bytes)) });
    this.#idle.push(connection);
    return JSON.parse(Buffer.concat(parts).toString()) as T;
  }

  async isReady(): Promise<boolean> {
    await this.load([request('GET', '/readyz')], 200, 1);
    return true;
  }

  async list<T>(path: string): Promise<T[]> {
    return (await this.call<{ items: T[] }>('GET', path)).items;
  }

  /** The size of a collection, without reading it. `path` has no query. */
  async count(path: string): Promise<number> {
    const { items, metadata } = await this.call<{ items: unknown[]; metadata: ListMeta }>('GET', `${path}?limit=1`);
    return items.length + (metadata.remainingItemCount ?? 0);
  }

  /** Sends every request, `clients` at a time, and gives the milliseconds that it took. Each must get `status`. */
  async load(requests: readonly Buffer[], status: number, clients: number = CLIENTS): Promise<number> {
    const connections = await Promise.all(Array.from({ length: clients }, () => this.take()));
    const queue = requests.values();
    const startedMs = performance.now();
    await Promise.all(
      connections.map(async (connection) => {
        for (const next of queue) {
          const got = await connection.send(next);
          if (got !== status) throw new Error(`expected status ${status}, got ${got}`);
        }
      }),
    );
    const tookMs = performance.now() - startedMs;
    this.#idle.push(...connections);
    return tookMs;
  }

  /** As client-go does it: every request on one connection. One with a body is a POST. Gives the milliseconds. */
  async loadOverHttp2(calls: readonly { path: string; body?: string }[], status: number): Promise<number> {
    const { host, port, secureContext } = this.#options;
    const session = connectHttp2(`https://${host}:${port}`, { secureContext });
    return timeInParallel(calls, async ({ path, body }) => {
      const stream = session.request({ ':path': path, ...(body && { ':method': 'POST', 'content-type': JSON_TYPE }) });
      if (body) stream.end(body);
      const [[headers]] = await Promise.all([once(stream, 'response'), once(stream.resume(), 'end')]);
      const got = (headers as Record<string, unknown>)[':status'];
      if (got !== status) throw new Error(`expected status ${status}, got ${String(got)}`);
    }).finally(() => session.destroy());
  }

  /** Resolves once the server has accepted the watch. `isEnough` gets the stream's bytes as they come. */
  async watchBytes(path: string, isEnough: (bytes: Buffer) => boolean): Promise<Watch> {
    const connection = await this.take();
    const [accepted, enough] = [deferred(), deferred()];
    const onBody = (bytes: Buffer): void => {
      if (!isEnough(bytes)) return;
      connection.close();
      enough.resolve();
    };
    const ended = connection
      .send(request('GET', `${path}${path.includes('?') ? '&' : '?'}watch=true`), {
        onHead: () => accepted.resolve(),
        onBody,
      })
      .then(() => Promise.reject(new WatchEnded(`the watch of ${path} ended early`)));
    await Promise.race([accepted.promise, ended]);
    return watchOf(Promise.race([enough.promise, ended]));
  }

  /**
   * Waits for `count` events, and parses none: each is one line.
   * Upstream ends the watch of a reader that falls behind, so this resumes as any client would.
   */
  async countEvents(path: string, count: number): Promise<Watch> {
    const newline = 0x0a;
    let seen = 0;
    // Bytes are good only during their call, and the last event may have come in two.
    const tail = Buffer.alloc(TAIL_BYTES);
    const { done } = await this.watchBytes(path, (bytes) => {
      for (let at = bytes.indexOf(newline); at >= 0; at = bytes.indexOf(newline, at + 1)) seen++;
      const kept = bytes.subarray(-TAIL_BYTES);
      tail.copyWithin(0, kept.length).set(kept, TAIL_BYTES - kept.length);
      return seen >= count;
    });
    const resume = async (error: unknown): Promise<void> => {
      if (seen === 0) return (await this.countEvents(path, count)).done;
      const lastEvent = tail.toString('latin1').split('\n').at(-2) ?? '';
      const [, reached] = /"resourceVersion":"(\d+)"/.exec(lastEvent) ?? [];
      if (!reached) throw error;
      return (await this.countEvents(resumedAt(path, reached), count - seen)).done;
    };
    return watchOf(done.catch(resume));
  }

  /** Parses each event, and resumes likewise. */
  async watch<T>(path: string, isEnough: (object: T, type: string) => boolean): Promise<Watch> {
    let partial = '';
    let reached: string | undefined;
    const { done } = await this.watchBytes(path, (bytes) => {
      const lines = (partial + bytes.toString('latin1')).split('\n');
      partial = lines.pop() ?? '';
      return lines.some((line) => {
        const { object, type } = JSON.parse(line) as { object: T & KubeObject; type: string };
        reached = object.metadata.resourceVersion;
        return isEnough(object, type);
      });
    });
    const resume = async (error: unknown): Promise<void> => {
      if (!(error instanceof WatchEnded) || !reached) throw error;
      return (await this.watch(resumedAt(path, reached), isEnough)).done;
    };
    return watchOf(done.catch(resume));
  }

  close(): void {
    for (const connection of this.#opened) connection.close();
  }
}
