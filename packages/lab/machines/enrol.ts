import { X509Certificate } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { conditionHolds } from '#api/conditions';
import type { CertificateSigningRequest, ConfigMap, Node } from '#api/types';
import type { Clock } from '#process/clock';
import { UserError } from '#process/errors';
import { fetchTimelineFiles } from '../agents/hub-client.ts';
import { poll } from '../host/poll.ts';
import { generateKey, type KeyPair, keyToPem } from '../pki/certificates.ts';
import { renderKubeconfig } from '../pki/kubeconfig.ts';
import { certificateRequest } from '../pki/requests.ts';
import { AdminApi } from '../supervisor/admin-api.ts';
import { authorityHash, type Order, ordersOf, SIGNING_REQUESTS } from './certificates.ts';

export const CONFIG_MAPS_OF_ALL = '/api/v1/namespaces/kube-public/configmaps';
const SIGNING_LIMIT_MS = 60_000;

export interface Invitation {
  readonly server: string;
  /** The host of the supervisor. */
  readonly hub: string;
  readonly token: string;
  readonly hash: string;
}

/** Nothing proves yet who answers, so nothing secret is sent, and only the certificate with the right hash is kept. */
async function discoverAuthority({ server, hash }: Invitation): Promise<string> {
  const stranger = new AdminApi(server, { rejectUnauthorized: false });
  const { data } = await stranger.read<ConfigMap>('GET', `${CONFIG_MAPS_OF_ALL}/cluster-info`);
  const encoded = /certificate-authority-data: (\S+)/.exec(data?.['kubeconfig'] ?? '')?.[1];
  const authority = encoded && new X509Certificate(Buffer.from(encoded, 'base64')).toString();
  if (authority && authorityHash(authority) === hash) return authority;
  throw new UserError(
    `the CA of ${server} does not have that hash. Either the hash is wrong, or this is another cluster`,
  );
}

async function obtain(api: AdminApi, { signerName, identity }: Order, clock: Clock): Promise<KeyPair> {
  const key = generateKey();
  const request = btoa(certificateRequest(identity, key));
  const usages = ['digital signature', ...identity.usages.map((usage) => `${usage} auth`)];
  const draft = { metadata: { generateName: 'node-' }, spec: { signerName, request, usages } };
  let { metadata, status } = await api.read<CertificateSigningRequest>('POST', SIGNING_REQUESTS, draft);
  const deadlineMs = clock.monotonicMs() + SIGNING_LIMIT_MS;
  await poll(clock, new AbortController().signal, async () => {
    ({ metadata, status } = await api.read<CertificateSigningRequest>('GET', `${SIGNING_REQUESTS}/${metadata.name}`));
    const isRefused = ['Denied', 'Failed'].some((type) => conditionHolds(status.conditions, type));
    if (!isRefused && clock.monotonicMs() < deadlineMs) return Boolean(status.certificate);
    throw new UserError(
      `the cluster did not sign this machine's request. See \`kubectl describe csr ${metadata.name}\``,
    );
  });
  return { certificate: atob(status.certificate ?? ''), key: keyToPem(key) };
}

/** Trades a token for a node's credentials. It gives the text of the files for the host's `pki` folder, by name. */
export async function enrol(invitation: Invitation, name: string, clock: Clock): Promise<Record<string, string>> {
  const { server, token } = invitation;
  const authority = await discoverAuthority(invitation);
  const trust = { ca: authority, servername: 'kubernetes' };
  const asGuest = new AdminApi(server, { ...trust, token });
  if ((await asGuest.send('GET', '/api')).code === 401) {
    throw new UserError('the token is wrong, has expired or was deleted. `pinnace token create` makes a new one');
  }
  const kubelet = await obtain(asGuest, ordersOf(name).kubelet, clock);
  const credentials = { ...trust, cert: kubelet.certificate, key: kubelet.key };
  const asNode = new AdminApi(server, credentials);
  const { code, body } = await asNode.send('GET', `/api/v1/nodes/${name}`);
  if (code === 200 && conditionHolds((JSON.parse(body) as Node).status.conditions, 'Ready')) {
    throw new UserError(`the cluster has a running node named ${name}. Give this one another --name`);
  }
  const timeline = await fetchTimelineFiles({ host: invitation.hub, credentials: () => credentials });
  return { ...timeline, ...(await completeFiles(asNode, authority, name, kubelet, clock)) };
}

/** The same files anew, asked for with the node's present certificate. */
export async function renewNode(
  asNode: AdminApi,
  authority: string,
  name: string,
  clock: Clock,
): Promise<Record<string, string>> {
  return completeFiles(asNode, authority, name, await obtain(asNode, ordersOf(name).kubelet, clock), clock);
}

async function completeFiles(
  asNode: AdminApi,
  authority: string,
  name: string,
  kubelet: KeyPair,
  clock: Clock,
): Promise<Record<string, string>> {
  const [server, orders] = [asNode.url, ordersOf(name)];
  const [serving, proxy] = await Promise.all([
    obtain(asNode, orders.serving, clock),
    obtain(asNode, orders.proxy, clock),
  ]);
  return {
    'cluster-ca.crt': authority,
    'kubelet.crt': serving.certificate,
    'kubelet.key': serving.key,
    'kube-proxy.kubeconfig': renderKubeconfig({ server, authority, user: orders.proxy.identity.user, ...proxy }),
    // Its certificate is the first to expire, so it is the one that says when to renew, and is written last.
    'kubelet.kubeconfig': renderKubeconfig({ server, authority, user: orders.kubelet.identity.user, ...kubelet }),
  };
}

export function keepCredentials(files: Record<string, string>, hostFolder: string): void {
  const pki = join(hostFolder, 'pki');
  mkdirSync(pki, { recursive: true, mode: 0o700 });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(pki, name), text, { mode: 0o600, flush: true });
}
