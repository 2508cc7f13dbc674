import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { createInterface } from 'node:readline';
import type { KubeObject } from '#api/kind';
import type { Cluster } from './cluster.ts';
import { until } from './until.ts';

export interface WatchEvent {
  readonly type: string;
  readonly object: KubeObject;
}

export interface RestWatch {
  readonly status: number | undefined;
  /** Resolves to the first `count` events. */
  take(count: number): Promise<WatchEvent[]>;
  close(): void;
}

/** Opens a watch over REST. `path` has the query string, with `watch=1`. */
export async function watchOverRest({ url, agent }: Cluster, path: string): Promise<RestWatch> {
  const request = get(url + path, { agent });
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  const events: WatchEvent[] = [];
  createInterface({ input: response })
    .on('line', (line) => events.push(JSON.parse(line) as WatchEvent))
    .on('error', () => {});
  return {
    status: response.statusCode,
    take: (count) => until(`${count} events of ${path}`, () => events.length >= count && events.slice(0, count)),
    close: () => void request.destroy(),
  };
}
