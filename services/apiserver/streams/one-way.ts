// A WebSocket in place of a long reply, as browsers use for logs and watches.
import type { HttpExchange } from '../rest/exchange.ts';
import { acceptWebSocket, negotiate, type Offer } from './upgrades.ts';

const PROTOCOLS = ['', 'binary.k8s.io', 'base64.binary.k8s.io'];

/** Nothing, unless the client asks for a WebSocket. */
export function oneWayOffer(http: HttpExchange): Offer | undefined {
  const isAsked = http.upgrade && http.incoming.headers.upgrade?.toLowerCase() === 'websocket';
  return isAsked ? negotiate(http, { websocket: PROTOCOLS, spdy: [] }) : undefined;
}

/** Sends as fast as the client reads. If the messages break off, so does the connection, without a closing frame. */
export async function sendOneWay(offer: Offer, messages: AsyncIterable<Uint8Array | string>): Promise<void> {
  const webSocket = await acceptWebSocket(offer);
  if (!webSocket) return;
  try {
    for await (const message of messages) {
      await new Promise<void>((resolve, reject) =>
        webSocket.send(message, (error) => (error ? reject(error) : resolve())),
      );
    }
    webSocket.close(1000);
  } catch {
    webSocket.terminate();
  }
}
