import { type ClientRequest, type IncomingMessage, type OutgoingHttpHeaders, request as plainRequest } from 'node:http';
import { request as secureRequest, type RequestOptions } from 'node:https';
import { parseJson, stringifyJson } from '#api/codec/json';
import { hasCode } from '#process/errors';

/** A patch for the largest object, in base64. */
const MAX_REPLY_BYTES = 8 * 2 ** 20;

async function readReply(reply: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of reply as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > MAX_REPLY_BYTES) throw new Error(`the reply is over ${MAX_REPLY_BYTES} bytes`);
    chunks.push(chunk);
  }
  const { statusCode = 0 } = reply;
  if (statusCode < 200 || statusCode > 299) throw new Error(`the server answered with status ${statusCode}`);
  try {
    return parseJson(Buffer.concat(chunks));
  } catch {
    // The parser's message quotes the reply, which may repeat a token or a Secret.
    throw new Error('the reply is not JSON');
  }
}

function replyTo(request: ClientRequest, body: string | undefined, signal: AbortSignal): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    // A request that is still waiting for its connection says nothing when it is aborted.
    signal.addEventListener('abort', () => reject(new Error('aborted')));
    request.on('response', resolve).on('error', reject).end(body);
  });
}

/** Posts `body`, or without one gets. It follows no redirect, and throws unless the answer is a success in JSON. */
export async function fetchJson(url: URL, options: RequestOptions, body: unknown, timeoutMs: number): Promise<unknown> {
  const send = url.protocol === 'http:' ? plainRequest : secureRequest;
  const headers = {
    accept: 'application/json',
    'content-type': 'application/json',
    ...(options.headers as OutgoingHttpHeaders),
  };
  const text = body === undefined ? undefined : stringifyJson(body);
  const signal = AbortSignal.timeout(timeoutMs);
  for (;;) {
    const request = send(url, { ...options, method: text === undefined ? 'GET' : 'POST', headers, signal });
    try {
      return await readReply(await replyTo(request, text, signal));
    } catch (error) {
      if (signal.aborted)
        throw new Error(
          `no answer from ${url.origin}${url.pathname}${url.search} within ${timeoutMs / 1000}s: deadline exceeded`,
        );
      // The server may have closed an idle connection just as it was taken up again.
      if (!request.reusedSocket || !hasCode(error, 'ECONNRESET', 'EPIPE')) throw error;
    }
  }
}
