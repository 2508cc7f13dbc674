// What a node fetches from the supervisor that rules it.
import { once } from 'node:events';
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { basename, join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { SecureContextOptions } from 'node:tls';
import { readKubeconfig } from '#client/kubeconfig';
import { messageOf, UserError } from '#process/errors';
import type { TimelineKey } from './hub.ts';
import { HUB_NAME, HUB_PORT } from './protocol.ts';

const IDLE_LIMIT_MS = 15_000;

export interface HubAccess {
  readonly host: string;
  /** Asked for each connection, as certificates are renewed. */
  readonly credentials: () => Pick<SecureContextOptions, 'ca' | 'cert' | 'key'>;
  readonly signal?: AbortSignal;
}

export const hubOfNode = (host: string, hostFolder: string, signal?: AbortSignal): HubAccess => ({
  host,
  credentials: () => readKubeconfig(join(hostFolder, 'pki/kubelet.kubeconfig')),
  signal,
});

export function tlsOptions({ credentials }: HubAccess): SecureContextOptions & { servername: string } {
  const { ca, cert, key } = credentials();
  return { ca, cert, key, servername: HUB_NAME };
}

async function fetchFrom<T>(hub: HubAccess, path: string, read: (body: IncomingMessage) => Promise<T>): Promise<T> {
  const request = get(`https://${hub.host}:${HUB_PORT}${path}`, {
    ...tlsOptions(hub),
    agent: false,
    timeout: IDLE_LIMIT_MS,
    signal: hub.signal,
  });
  request.on('timeout', () => request.destroy(new Error('it does not answer'))).on('error', () => {});
  try {
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    if (response.statusCode !== 200) throw new Error(await text(response));
    return await read(response);
  } catch (error) {
    throw new UserError(`cannot get ${path} from the supervisor at ${hub.host}:${HUB_PORT}: ${messageOf(error)}`);
  }
}

/** The text of the files that let a node's processes write to the timeline, by their names in its `pki` folder. */
export async function fetchTimelineFiles(hub: HubAccess): Promise<Record<string, string>> {
  const { authority, certificate, key } = (await fetchFrom(hub, '/timeline-key', json)) as TimelineKey;
  return {
    'nats-ca.crt': authority,
    'kubelet-nats.crt': certificate,
    'kubelet-nats.key': key,
    'kube-proxy-nats.crt': certificate,
    'kube-proxy-nats.key': key,
  };
}

/** Downloads the cluster's images that `folder` lacks, and gives their paths. */
export async function fetchImages(hub: HubAccess, folder: string): Promise<string[]> {
  const names = (await fetchFrom(hub, '/images', json)) as string[];
  const lacking = names.map((name) => join(folder, basename(name))).filter((path) => !existsSync(path));
  for (const path of lacking) {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const draft = `${path}.partial`;
    await fetchFrom(hub, `/images/${basename(path)}`, (body) => pipeline(body, createWriteStream(draft)));
    await rename(draft, path);
  }
  return lacking;
}
