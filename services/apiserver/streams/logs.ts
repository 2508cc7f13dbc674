import type { ServerResponse } from 'node:http';
import { badRequest } from '#api/errors';
import type { Pod } from '#api/types';
import { openServerStream } from '#rpc/calls';
import type { pinnace } from '#rpc/generated/kubelet';
import { kubeletService, send } from '#rpc/kubelet-service';
import type { ConnectSubresource } from '../registry/definition.ts';
import { booleanOption, integerOption } from '../registry/options.ts';
import { chosenContainer } from './containers.ts';
import { openKubeletStream, targetOf } from './kubelets.ts';
import { oneWayOffer, sendOneWay } from './one-way.ts';

function atLeast(minimum: number, options: URLSearchParams, name: string): number | undefined {
  const value = integerOption(options, name);
  if (value !== undefined && value < minimum) throw badRequest(`${name} must be at least ${minimum}`);
  return value;
}

function sinceMsOf(options: URLSearchParams, nowMs: number): number | undefined {
  const [seconds, time] = [atLeast(1, options, 'sinceSeconds'), options.get('sinceTime')];
  if (!time) return seconds === undefined ? undefined : nowMs - seconds * 1000;
  if (seconds !== undefined) throw badRequest('at most one of `sinceTime` or `sinceSeconds` may be specified');
  if (Number.isNaN(Date.parse(time))) throw badRequest(`sinceTime must be an RFC 3339 time, not "${time}"`);
  return Date.parse(time);
}

async function sendAsBody(chunks: AsyncIterable<pinnace.Chunk>, response: ServerResponse): Promise<void> {
  response.writeHead(200, { 'content-type': 'text/plain', 'x-content-type-options': 'nosniff' }).flushHeaders();
  try {
    for await (const { data } of chunks) await send(response, data);
    response.end();
  } catch (error) {
    // A log that is cut short must not look complete.
    response.destroy(error as Error);
  }
}

async function* messagesOf(chunks: AsyncIterable<pinnace.Chunk>, protocol: string): AsyncIterable<Uint8Array | string> {
  for await (const { data } of chunks) yield protocol.includes('base64') ? Buffer.from(data).toString('base64') : data;
}

export const log: ConnectSubresource<Pod> = {
  type: 'connect',
  verbs: ['get'],
  async serve(pod, { api, request: { options }, nowMs }, http) {
    const { response } = http;
    const request = {
      target: targetOf(pod, chosenContainer(pod, options.get('container'))),
      follow: booleanOption(options, 'follow'),
      previous: booleanOption(options, 'previous'),
      timestamps: booleanOption(options, 'timestamps'),
      sinceMs: sinceMsOf(options, nowMs),
      tailLines: atLeast(0, options, 'tailLines'),
      limitBytes: atLeast(1, options, 'limitBytes'),
    };
    const offer = oneWayOffer(http);
    const { nodeName } = pod.spec;
    if (!nodeName) return void response.writeHead(204).end();
    const call = await openKubeletStream(api, nodeName, (channel) => {
      const opened = openServerStream(channel, kubeletService.logs, request);
      (offer ? offer.incoming.socket : response).on('close', () => opened.cancel());
      return opened;
    });
    const chunks = call as AsyncIterable<pinnace.Chunk>;
    await (offer ? sendOneWay(offer, messagesOf(chunks, offer.protocol)) : sendAsBody(chunks, response));
  },
};
