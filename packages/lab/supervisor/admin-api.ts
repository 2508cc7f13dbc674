import { Agent, type AgentOptions, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { UserError } from '#process/errors';

const DEFAULT_LIMIT_MS = 10_000;
const IDLE_CONNECTION_MS = 1000;
const MERGE_PATCH = 'application/merge-patch+json';

type Method = 'GET' | 'POST' | 'PATCH' | 'DELETE';

export interface Reply {
  /** 0 when there was no answer. */
  readonly code: number;
  readonly body: string;
}

/**
 * The lab's few requests to the API. They take the path that the user's kubectl takes, which proves it, and keep the
 * gRPC client's weight out of a process that lives as long as the lab.
 */
export class AdminApi {
  readonly url: string;
  readonly #agent: Agent;
  readonly #limitMs: number;
  readonly #token: string | undefined;

  constructor(
    url: string,
    { token, ...credentials }: AgentOptions & { token?: string },
    limitMs: number = DEFAULT_LIMIT_MS,
  ) {
    this.url = url;
    this.#agent = new Agent({ ...credentials, keepAlive: true, timeout: IDLE_CONNECTION_MS });
    this.#limitMs = limitMs;
    this.#token = token;
  }

  send(
    method: Method,
    path: string,
    sent?: object,
    type: string = method === 'PATCH' ? MERGE_PATCH : 'application/json',
  ): Promise<Reply> {
    const headers = {
      ...(sent && { 'content-type': type }),
      ...(this.#token && { authorization: `Bearer ${this.#token}` }),
    };
    const options = { method, headers, agent: this.#agent, signal: AbortSignal.timeout(this.#limitMs) };
    return new Promise((resolve) => {
      const fail = (error: Error): void => resolve({ code: 0, body: error.message });
      request(this.url + path, options, (response) => {
        text(response).then((body) => resolve({ code: response.statusCode ?? 0, body }), fail);
      })
        .on('error', fail)
        .end(sent && JSON.stringify(sent));
    });
  }

  /** `send`, for a caller to whom anything but success is an error. */
  async read<T>(method: Method, path: string, sent?: object, type?: string): Promise<T> {
    const { code, body } = await this.send(method, path, sent, type);
    if (code >= 200 && code < 300) return JSON.parse(body) as T;
    const message = body.startsWith('{') ? (JSON.parse(body) as { message?: string }).message : body;
    throw new UserError(code === 0 ? `the API does not answer: ${body}` : `the API refused ${path}: ${message}`);
  }
}
