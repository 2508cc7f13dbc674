import type { IncomingMessage } from 'node:http';
import { badRequest, tooLarge } from '#api/errors';
import { type Body, MAX_BODY_BYTES } from '../request.ts';

export const NO_BODY: Body = { bytes: new Uint8Array(), contentType: '' };

export function readBody(incoming: IncomingMessage): Promise<Body> {
  const [mediaType = ''] = (incoming.headers['content-type'] ?? '').split(';');
  return new Promise((resolve, reject) => {
    const refuse = (): void => reject(tooLarge(`limit is ${MAX_BODY_BYTES}`));
    const cutShort = (): void => reject(badRequest('the connection closed before the whole body had arrived'));
    if (Number(incoming.headers['content-length']) > MAX_BODY_BYTES) return refuse();
    if (incoming.destroyed) return cutShort();
    const chunks: Buffer[] = [];
    let bytes = 0;
    // What comes after the limit is read and dropped, so that the client gets to see the refusal.
    incoming.on('data', (chunk: Buffer) => ((bytes += chunk.length) > MAX_BODY_BYTES ? refuse() : chunks.push(chunk)));
    incoming.on('aborted', cutShort).on('error', cutShort);
    incoming.on('end', () => resolve({ bytes: Buffer.concat(chunks), contentType: mediaType.trim().toLowerCase() }));
  });
}
