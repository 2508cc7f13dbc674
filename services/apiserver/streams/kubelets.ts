// How the apiserver calls a node's kubelet. Each call has a connection of its own, so that a slow one holds up no other.
import type { Client, ClientReadableStream } from '@grpc/grpc-js';
import { type ApiError, badRequest, notFound, unavailable } from '#api/errors';
import { Node } from '#api/kinds';
import type { Pod } from '#api/types';
import { messageOf } from '#process/errors';
import { readTextFile } from '#process/files';
import { callUnary } from '#rpc/calls';
import { dial } from '#rpc/channel';
import type { pinnace } from '#rpc/generated/kubelet';
import { fromRefusal, kubeletService } from '#rpc/kubelet-service';
import type { Apiserver } from '../apiserver.ts';

/** A node that is off answers nothing at all. */
const FIRST_REPLY_LIMIT_MS = 15_000;

export type KubeletAccess = Pick<Apiserver, 'settings' | 'storage' | 'clock'>;

function dialKubelet({ settings, storage }: KubeletAccess, name: string): Client {
  const status = storage.get(Node, { name })?.status;
  if (status === undefined) throw notFound(Node, name);
  const address = status.addresses?.find(({ type }) => type === 'InternalIP')?.address;
  const port = status.daemonEndpoints?.kubeletEndpoint?.Port;
  if (!address || !port) throw unavailable(`no kubelet has given an address for the node ${name}`);
  const read = (
    flag: 'kubelet-certificate-authority' | 'kubelet-client-certificate' | 'kubelet-client-key',
  ): Buffer => {
    if (settings[flag] === undefined) throw unavailable(`the apiserver needs --${flag} to call kubelets`);
    return Buffer.from(readTextFile(settings[flag]));
  };
  const identity = {
    ca: read('kubelet-certificate-authority'),
    cert: read('kubelet-client-certificate'),
    key: read('kubelet-client-key'),
  };
  // A node writes its own address, so whoever answers there must prove to be that node.
  return dial(`ipv4:${address}:${port}`, identity, name);
}

export function kubeletFailure(error: unknown, nodeName: string): ApiError {
  return fromRefusal(error) ?? unavailable(`the kubelet of ${nodeName} does not answer: ${messageOf(error)}`);
}

export function nodeNameOf({ metadata, spec }: Pod): string {
  if (!spec.nodeName) throw badRequest(`pod ${metadata.name} does not have a host assigned`);
  return spec.nodeName;
}

export const targetOf = ({ metadata }: Pod, container?: string): pinnace.Target.$Properties => ({
  namespace: metadata.namespace,
  pod: metadata.name,
  container,
});

/** Resolves once the kubelet has accepted the call, with its empty first reply taken off. */
export async function openKubeletStream<Call extends ClientReadableStream<unknown>>(
  api: KubeletAccess,
  nodeName: string,
  open: (channel: Client) => Call,
): Promise<Call> {
  const channel = dialKubelet(api, nodeName);
  const call = open(channel);
  // grpc-js only emits a failure, which a reader that comes a moment later would take for a clean end.
  call.on('error', (error) => call.destroy(error)).on('status', () => channel.close());
  const cancel = api.clock.after(FIRST_REPLY_LIMIT_MS, () => call.cancel());
  try {
    await new Promise<void>((resolve, reject) => {
      call.once('error', reject).once('data', () => {
        call.pause();
        resolve();
      });
    });
    return call;
  } catch (error) {
    throw kubeletFailure(error, nodeName);
  } finally {
    cancel();
  }
}

export async function queryKubelet(
  api: KubeletAccess,
  nodeName: string,
  query: pinnace.QueryRequest.$Properties,
  limitMs: number,
): Promise<pinnace.QueryReply> {
  const channel = dialKubelet(api, nodeName);
  try {
    return await callUnary(channel, kubeletService.query, query, { deadline: api.clock.nowMs() + limitMs });
  } catch (error) {
    throw kubeletFailure(error, nodeName);
  } finally {
    channel.close();
  }
}
