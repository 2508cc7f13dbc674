import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import type { KeyPair } from '../pki/certificates.ts';

const REQUEST_LIMIT_MS = 10_000;

export interface Reply {
  /** 0 when there was no answer. */
  readonly code: number;
  readonly body: string;
}

/**
 * The supervisor's few requests to the API. They take the path that the user's kubectl takes, which proves it, and
 * keep the gRPC client's weight out of a process that lives as long as the lab.
 */
export class AdminApi {
  readonly url: string;
  readonly #agent: Agent;

  constructor(url: string, authority: string, { certificate, key }: KeyPair) {
    this.url = url;
    this.#agent = new Agent({ ca: authority, cert: certificate, key, keepAlive: true, timeout: 1000 });
  }

  send(method: 'GET' | 'PATCH' | 'DELETE', path: string, mergePatch?: object): Promise<Reply> {
    const headers = mergePatch && { 'content-type': 'application/merge-patch+json' };
    const options = { method, headers, agent: this.#agent, signal: AbortSignal.timeout(REQUEST_LIMIT_MS) };
    return new Promise((resolve) => {
      const fail = (error: Error): void => resolve({ code: 0, body: error.message });
      request(this.url + path, options, (response) => {
        text(response).then((body) => resolve({ code: response.statusCode ?? 0, body }), fail);
      })
        .on('error', fail)
        .end(mergePatch && JSON.stringify(mergePatch));
    });
  }
}
