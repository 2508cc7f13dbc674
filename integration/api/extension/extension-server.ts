import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { generateKey, issue, selfSign, signerOf } from '#lab/pki/certificates';

export interface ExtensionServer {
  readonly port: number;
  readonly caBundle: string;
  close(): void;
}

/** A JSON server over TLS on loopback. With `clientCa`, it takes only clients with a certificate from that. */
export async function startExtensionServer(
  name: string,
  answer: (request: IncomingMessage, body: string) => object,
  clientCa?: string,
): Promise<ExtensionServer> {
  const signer = signerOf('extension-ca', generateKey());
  const { certificate, key } = issue(signer, { user: name, usages: ['server'], names: [name] }, Date.now());
  const server = createServer(
    { cert: certificate, key, ca: clientCa, requestCert: clientCa !== undefined },
    (request, response) => {
      void text(request).then((body) =>
        response.setHeader('content-type', 'application/json').end(JSON.stringify(answer(request, body))),
      );
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    caBundle: Buffer.from(selfSign(signer, Date.now())).toString('base64'),
    close: () => server.close().closeAllConnections(),
  };
}
