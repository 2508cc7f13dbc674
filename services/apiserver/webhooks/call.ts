import type { WebhookClientConfig } from '#api/types';
import type { Apiserver } from '../apiserver.ts';
import { connectToPod } from '../streams/pod-connections.ts';
import { fetchJson } from './fetch-json.ts';
import { findEndpoint, type ServicePortRef } from './service-endpoint.ts';
import { tunnelAgent, type TunnelOptions } from './tunnel-agent.ts';

/** Options for `https.request` that lead to a backend of the Service, whose certificate must have the Service's name. */
export function routeToService(api: Apiserver, service: ServicePortRef): TunnelOptions {
  const { host, port, pod } = findEndpoint(api, service);
  const servername = `${service.name}.${service.namespace}.svc`;
  // The apiserver's host has no route to pods, so their kubelets carry the connection.
  const tunnel = pod && { agent: tunnelAgent, openTunnel: () => connectToPod(api, pod, port) };
  return { ...tunnel, hostname: host, port, servername, headers: { host: `${servername}:${service.port ?? 443}` } };
}

/** Posts JSON to a webhook that an object in the cluster describes, by URL or by Service. */
export async function callWebhook(
  api: Apiserver,
  { url = '', service, caBundle }: WebhookClientConfig,
  body: unknown,
  timeoutMs: number,
): Promise<unknown> {
  const address = new URL(
    service ? `https://${service.name}.${service.namespace}.svc:${service.port ?? 443}${service.path ?? '/'}` : url,
  );
  address.searchParams.set('timeout', `${timeoutMs / 1000}s`);
  const ca = caBundle ? Buffer.from(caBundle, 'base64') : undefined;
  return fetchJson(address, { ca, ...(service && routeToService(api, service)) }, body, timeoutMs);
}
