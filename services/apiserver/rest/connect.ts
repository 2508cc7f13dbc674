import type { KubeObject } from '#api/kind';
import type { ConnectSubresource } from '../registry/definition.ts';
import type { Resource } from '../registry/resource.ts';
import { admissionOf, contextOf } from '../registry/write.ts';
import type { ApiRequest } from '../request.ts';
import type { HttpExchange, TakeOver } from './exchange.ts';

/** Admits a connection to an object, whatever its method, and hands the exchange to the subresource. */
export async function startConnection(
  resource: Resource,
  subresource: ConnectSubresource<KubeObject>,
  request: ApiRequest,
  http: HttpExchange,
): Promise<TakeOver> {
  const context = contextOf(resource, request, false);
  const { optionsKind } = subresource;
  // A proxy's target is SCHEME:NAME:PORT, where only the name is required.
  const parts = request.subresource === 'proxy' ? request.name.split(':') : [];
  const name = parts[parts.length === 3 ? 1 : 0] ?? request.name;
  if (optionsKind) {
    const form = { kind: { ...resource.kind, kind: optionsKind }, schema: resource.schema };
    const options = { kind: optionsKind, apiVersion: 'v1', ...subresource.options?.(request) } as KubeObject;
    const admission = admissionOf(form, context, { operation: 'CONNECT', name, object: options, before: undefined });
    await resource.api.pipeline.mutate(admission);
    await resource.api.pipeline.validate(admission);
  }
  const object = await resource.get({ namespace: request.namespace, name });
  return () => subresource.serve(object, context, http);
}
