// Callers other than the admin, through either of the apiserver's doors.
import { writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { ApiError } from '#api/errors';
import { Client, type Transport } from '#client/client';
import { connect } from '#client/connect';
import { readKubeconfig } from '#client/kubeconfig';
import { issue, type KeyPair } from '#lab/pki/certificates';
import { loadKeyring } from '#lab/pki/keyring';
import { renderKubeconfig } from '#lab/pki/kubeconfig';
import { systemClock } from '#process/clock';
import { pinnace } from '#rpc/generated/api';
import { type Cluster, requester } from './cluster.ts';

export const DOORS = ['rest', 'grpc'] as const;
export type Door = (typeof DOORS)[number];

export interface Credentials extends Partial<KeyPair> {
  readonly headers?: Record<string, string>;
}

export const bearer = (token: string): Credentials => ({ headers: { authorization: `Bearer ${token}` } });

const METHODS: Record<string, string> = { create: 'POST', update: 'PUT', patch: 'PATCH', delete: 'DELETE' };

/** Makes callers, and closes their connections. */
export class Callers {
  readonly #cluster: Cluster;
  readonly #closers: (() => void)[] = [];
  #apiservers: Promise<string[]> | undefined;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  certificate(user: string, groups: string[] = [], nowMs: number = Date.now()): KeyPair {
    const { cluster } = loadKeyring(join(this.#cluster.dir, 'pki'), Date.now()).authorities;
    return issue(cluster, { user, groups, usages: ['client'] }, nowMs);
  }

  /** Plain requests. Without credentials they are anonymous. */
  http({ certificate, key, headers }: Credentials = {}): Cluster['request'] {
    const agent = new Agent({
      ca: readKubeconfig(this.#cluster.kubeconfig).ca,
      cert: certificate,
      key,
      keepAlive: true,
    });
    this.#closers.push(() => agent.destroy());
    const send = requester(this.#cluster.url, agent);
    return (method, path, body, more) => send(method, path, body, { ...headers, ...more });
  }

  /** The typed client, with REST in the place of gRPC. */
  rest(credentials?: Credentials): Client<Transport> {
    const send = this.http(credentials);
    return new Client({
      async call({ verb, group, version, namespace, resource, name, subresource, options, body, contentType }) {
        const steps = [
          group ? `apis/${group}` : 'api',
          version,
          namespace && `namespaces/${namespace}`,
          resource,
          name,
          subresource,
        ];
        const path = `/${steps.filter(Boolean).join('/')}?${new URLSearchParams(options ?? {}).toString()}`;
        const reply = await send(
          METHODS[verb ?? ''] ?? 'GET',
          path,
          body ? Buffer.from(body) : undefined,
          contentType ? { 'content-type': contentType } : {},
        );
        return new pinnace.Reply({ code: reply.status, body: Buffer.from(reply.text) });
      },
      close() {},
    });
  }

  async as(door: Door, user: string, groups: string[] = []): Promise<Client<Transport>> {
    const pair = this.certificate(user, groups);
    if (door === 'rest') return this.rest(pair);
    const { url: server, dir, status, kubeconfig: ofAdmin } = this.#cluster;
    const apiservers = await (this.#apiservers ??= status().then((found) => found.apiservers));
    const kubeconfig = join(dir, 'caller');
    writeFileSync(
      kubeconfig,
      renderKubeconfig({ ...pair, server, user: 'caller', authority: String(readKubeconfig(ofAdmin).ca) }),
    );
    const client = connect({ kubeconfig, apiservers }, systemClock);
    this.#closers.push(() => client.close());
    return client;
  }

  close(): void {
    for (const close of this.#closers) close();
  }
}

/** `ok`, or the refusal's code and message, such as `403 pods is forbidden: …`. */
export async function outcome(call: Promise<unknown>): Promise<string> {
  try {
    await call;
    return 'ok';
  } catch (error) {
    if (error instanceof ApiError) return `${error.code} ${error.message}`;
    throw error;
  }
}
