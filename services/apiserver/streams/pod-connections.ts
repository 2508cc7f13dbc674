// TCP connections from the apiserver to pods. They go through the pod's kubelet, so the control plane needs no route to pods.
import { Duplex, finished } from 'node:stream';
import { unavailable } from '#api/errors';
import type { ObjectRef } from '#api/meta';
import type { Pod } from '#api/types';
import { openTwoWayStream } from '#rpc/calls';
import type { pinnace } from '#rpc/generated/kubelet';
import { kubeletService, send } from '#rpc/kubelet-service';
import { findEndpoint } from '../webhooks/service-endpoint.ts';
import { type KubeletAccess, kubeletFailure, nodeNameOf, openKubeletStream, targetOf } from './kubelets.ts';

/** `loopback` reaches what listens only on the pod's 127.0.0.1. */
export async function connectToPod(
  api: KubeletAccess,
  pod: Pod,
  port: number,
  loopback: boolean = false,
): Promise<Duplex> {
  const nodeName = nodeNameOf(pod);
  const call = await openKubeletStream(api, nodeName, (channel) => {
    const opened = openTwoWayStream(channel, kubeletService.connect);
    opened.write({ open: { target: targetOf(pod), port, loopback } });
    return opened;
  });
  const connection = new Duplex({
    read: () => void call.resume(),
    write: (data: Buffer, _encoding, done) => void send(call, { chunk: { data } }).then(() => done()),
    final: (done) => void send(call, { chunk: { end: true } }).then(() => done()),
    destroy(error, done) {
      call.cancel();
      done(error);
    },
  });
  call.on('data', ({ data }: pinnace.Chunk) => connection.push(data) || call.pause());
  finished(call, { writable: false }, (error) =>
    error ? connection.destroy(kubeletFailure(error, nodeName)) : connection.push(null),
  );
  // Its user may not be listening yet, and will find it destroyed.
  return connection.on('error', () => {});
}

/** To one of a Service's ready pods. `port` is the name or the number of one of the Service's ports. */
export async function connectToService(api: KubeletAccess, ref: ObjectRef, port: string | number): Promise<Duplex> {
  const endpoint = findEndpoint(api, { ...ref, port });
  // Only pods of the Service's own namespace: whoever writes Endpoints could name any address.
  if (!endpoint.pod) throw unavailable(`no endpoints available for service "${ref.name}"`);
  return connectToPod(api, endpoint.pod, endpoint.port);
}
