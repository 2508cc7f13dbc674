import { asApiError } from '../failure.ts';
import { booleanOption } from '../registry/options.ts';
import type { Resource } from '../registry/resource.ts';
import { openWatch, type WatchBatch } from '../registry/watch.ts';
import type { ApiRequest } from '../request.ts';
import type { HttpExchange, TakeOver } from './exchange.ts';
import type { Presenter } from './presenter.ts';
import { drained, headersFor } from './reply.ts';

const toJson = (value: object): Buffer => Buffer.from(JSON.stringify(value));

export async function startWatch(
  resource: Resource,
  request: ApiRequest,
  http: HttpExchange,
  presenter: Presenter,
): Promise<TakeOver> {
  const { response } = http;
  const wantsBookmarks = booleanOption(request.options, 'allowWatchBookmarks');
  const isStreamingList = booleanOption(request.options, 'sendInitialEvents');
  // Listening first, because the client may leave while the watch waits to be current.
  let left = http.incoming.socket.destroyed;
  response.on('close', () => (left = true));
  const watch = await openWatch(resource, request);
  response.on('close', () => watch.close());

  function piecesOf(batch: WatchBatch): Buffer[] {
    const pieces: Buffer[] = [];
    if ('events' in batch) {
      for (const { type, json } of batch.events) presenter.addEvent(pieces, type, json);
    } else if (wantsBookmarks && (batch.bookmark === 'progress' || isStreamingList)) {
      const annotations = batch.bookmark === 'progress' ? undefined : { 'k8s.io/initial-events-end': 'true' };
      const metadata = { resourceVersion: String(batch.version), annotations };
      presenter.addEvent(
        pieces,
        'BOOKMARK',
        toJson({ kind: resource.kind.kind, apiVersion: resource.apiVersion, metadata }),
      );
    }
    return pieces;
  }

  return async () => {
    const ending: Buffer[] = [];
    try {
      if (left) return;
      response.writeHead(200, headersFor(request, presenter.streamType)).flushHeaders();
      for await (const batch of watch.batches()) {
        if (left) return;
        const pieces = piecesOf(batch);
        if (pieces.length > 0 && !response.write(Buffer.concat(pieces))) await drained(response);
      }
    } catch (error) {
      presenter.addEvent(ending, 'ERROR', toJson(asApiError(error, resource.api.log).toStatus()));
    } finally {
      watch.close();
    }
    response.end(Buffer.concat(ending));
  };
}
