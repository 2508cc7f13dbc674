import { badRequest } from '#api/errors';
import type { Pod } from '#api/types';
import { openServerStream } from '#rpc/calls';
import type { pinnace } from '#rpc/generated/kubelet';
import { kubeletService, send } from '#rpc/kubelet-service';
import type { ConnectSubresource } from '../registry/definition.ts';
import { booleanOption, integerOption } from '../registry/options.ts';
import { chosenContainer } from './containers.ts';
import { openKubeletStream, targetOf } from './kubelets.ts';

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

export const log: ConnectSubresource<Pod> = {
  type: 'connect',
  verbs: ['get'],
  async serve(pod, { api, request: { options }, nowMs }, { response }) {
    const request = {
      target: targetOf(pod, chosenContainer(pod, options.get('container'))),
      follow: booleanOption(options, 'follow'),
      previous: booleanOption(options, 'previous'),
      timestamps: booleanOption(options, 'timestamps'),
      sinceMs: sinceMsOf(options, nowMs),
      tailLines: atLeast(0, options, 'tailLines'),
      limitBytes: atLeast(1, options, 'limitBytes'),
    };
    const { nodeName } = pod.spec;
    if (!nodeName) return void response.writeHead(204).end();
    const call = await openKubeletStream(api, nodeName, (channel) => {
      const opened = openServerStream(channel, kubeletService.logs, request);
      response.on('close', () => opened.cancel());
      return opened;
    });
    response.writeHead(200, { 'content-type': 'text/plain', 'x-content-type-options': 'nosniff' }).flushHeaders();
    try {
      for await (const { data } of call as AsyncIterable<pinnace.Chunk>) await send(response, data);
      response.end();
    } catch (error) {
      // A log that is cut short must not look complete.
      response.destroy(error as Error);
    }
  },
};
