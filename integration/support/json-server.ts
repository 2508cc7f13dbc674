import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { generateKey, issue, selfSign, signerOf } from '#lab/pki/certificates';
import { listen } from '#process/listen';

/** What it returns is the reply. When it throws, the reply is a 500. */
export type JsonHandler = (body: never, request: IncomingMessage) => unknown;

export interface JsonServer {
  readonly url: string;
  readonly port: number;
  /** The certificate of its own CA, in PEM. */
  readonly ca: string;
  /** By path. */
  readonly handlers: Map<string, JsonHandler>;
  close(): void;
}

/** An HTTPS server that stands in for a webhook or an identity provider. With `clientCa`, it needs a certificate from that. */
export async function startJsonServer(
  names: string[] = [],
  host: string = '127.0.0.1',
  clientCa?: string,
): Promise<JsonServer> {
  const signer = signerOf('webhook-ca', generateKey());
  const { certificate, key } = issue(
    signer,
    { user: 'webhook', usages: ['server'], names: [host, ...names] },
    Date.now(),
  );
  const handlers = new Map<string, JsonHandler>();
  const server = createServer(
    { cert: certificate, key, ca: clientCa, requestCert: clientCa !== undefined },
    (request, response) => {
      const handler = handlers.get(request.url?.split('?')[0] ?? '');
      (request.method === 'POST' ? json(request) : Promise.resolve())
        .then(async (body) =>
          response
            .setHeader('content-type', 'application/json')
            .end(JSON.stringify(await handler?.(body as never, request))),
        )
        .catch(() => response.writeHead(500).end());
    },
  );
  const port = await listen(server, { host, port: 0 });
  const close = (): void => server.close().closeAllConnections();
  return { url: `https://${host}:${port}`, port, ca: selfSign(signer, Date.now()), handlers, close };
}
