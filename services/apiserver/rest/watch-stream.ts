import { asApiError } from '../failure.ts';
import { booleanOption } from '../registry/options.ts';
import type { Resource } from '../registry/resource.ts';
import { openWatch, type WatchBatch } from '../registry/watch.ts';
import type { ApiRequest } from '../request.ts';
import { oneWayOffer, sendOneWay } from '../streams/one-way.ts';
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
  const offer = oneWayOffer(http);
  const connection = offer ? http.incoming.socket : response;
  connection.on('close', () => (left = true));
  const watch = await openWatch(resource, request);
  connection.on('close', () => watch.close());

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

  function failure(error: unknown): Buffer {
    const pieces: Buffer[] = [];
    presenter.addEvent(pieces, 'ERROR', toJson(asApiError(error, resource.api.log).toStatus()));
    return Buffer.concat(pieces);
  }

  /** One for each event. */
  async function* messages(): AsyncIterable<Buffer | string> {
    try {
      for await (const batch of watch.batches()) {
        const singles = 'events' in batch ? batch.events.map((event) => ({ ...batch, events: [event] })) : [batch];
        for (const pieces of singles.map(piecesOf))
          if (pieces.length > 0) yield presenter.asMessage(Buffer.concat(pieces));
      }
    } catch (error) {
      yield presenter.asMessage(failure(error));
    }
  }

  if (offer) return () => sendOneWay(offer, messages()).finally(() => watch.close());
  return async () => {
    let ending: Buffer | string = '';
    try {
      if (left) return;
      response.writeHead(200, headersFor(request, presenter.streamType)).flushHeaders();
      for await (const batch of watch.batches()) {
        if (left) return;
        const pieces = piecesOf(batch);
        if (pieces.length > 0 && !response.write(Buffer.concat(pieces))) await drained(response);
      }
    } catch (error) {
      ending = failure(error);
    } finally {
      watch.close();
    }
    response.end(ending);
  };
}
