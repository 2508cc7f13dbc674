import type { ClientDuplexStream } from '@grpc/grpc-js';
import { badRequest, internalError } from '#api/errors';
import { isPodFinished } from '#api/pod-state';
import type { Pod, Status } from '#api/types';
import { openTwoWayStream } from '#rpc/calls';
import type { pinnace } from '#rpc/generated/kubelet';
import { kubeletService, send } from '#rpc/kubelet-service';
import { asBuffer } from '#rpc/service';
import type { ConnectSubresource, RequestContext } from '../registry/definition.ts';
import { booleanOption } from '../registry/options.ts';
import type { HttpExchange } from '../rest/exchange.ts';
import { chosenContainer } from './containers.ts';
import { kubeletFailure, nodeNameOf, openKubeletStream, targetOf } from './kubelets.ts';
import { acceptTerminal, type StreamName, TERMINAL_PROTOCOLS, type TerminalClient } from './terminal-clients.ts';
import { negotiate } from './upgrades.ts';

type TerminalCall = ClientDuplexStream<pinnace.TerminalInput.$Properties, pinnace.TerminalOutput>;

function streamOptions(options: URLSearchParams): Record<'stdin' | 'stdout' | 'stderr' | 'tty', boolean> {
  const asks = (name: string): boolean => booleanOption(options, name) ?? false;
  return { stdin: asks('stdin'), stdout: asks('stdout'), stderr: asks('stderr'), tty: asks('tty') };
}

async function relayInput({ streams: { stdin, resize } }: TerminalClient, call: TerminalCall): Promise<void> {
  async function relayStdin(): Promise<void> {
    // The stream stays open for writing, as the client waits for its end too.
    for await (const data of stdin?.iterator({ destroyOnReturn: false }) ?? []) await send(call, { stdin: { data } });
    await send(call, { stdin: { end: true } });
  }
  async function relaySizes(): Promise<void> {
    for await (const data of resize?.iterator({ destroyOnReturn: false }) ?? []) await send(call, { resize: data });
  }
  await Promise.allSettled([relayStdin(), relaySizes()]);
}

/** Without the runtime's own word that the command has ended, the output may be incomplete, and that is a failure. */
async function relayOutput(call: TerminalCall, { streams }: TerminalClient, nodeName: string): Promise<Status> {
  try {
    for await (const { stdout, stderr, status } of call as AsyncIterable<pinnace.TerminalOutput>) {
      if (stdout.length > 0 && streams.stdout) await send(streams.stdout, stdout);
      if (stderr.length > 0 && streams.stderr) await send(streams.stderr, stderr);
      if (status.length > 0) return JSON.parse(asBuffer(status).toString()) as Status;
    }
    return internalError('the container runtime hung up before the command had ended').toStatus();
  } catch (error) {
    return kubeletFailure(error, nodeName).toStatus();
  }
}

async function serveTerminal(
  pod: Pod,
  command: string[],
  { api, request }: RequestContext,
  http: HttpExchange,
): Promise<void> {
  const choice = streamOptions(request.options);
  const { stdin, stdout, stderr, tty } = choice;
  if (!stdin && !stdout && !stderr) throw badRequest('you must specify at least 1 of stdin, stdout, stderr');
  if (isPodFinished(pod)) throw badRequest(`the pod has completed; its phase is ${pod.status.phase}`);
  const target = targetOf(pod, chosenContainer(pod, request.options.get('container')));
  const nodeName = nodeNameOf(pod);
  const offer = negotiate(http, TERMINAL_PROTOCOLS);
  const call: TerminalCall = await openKubeletStream(api, nodeName, (channel) => {
    const opened = openTwoWayStream(channel, kubeletService.terminal);
    opened.write({ open: { target, command, ...choice } });
    return opened;
  });
  const asked = { error: true, stdin, stdout, stderr: stderr && !tty, resize: tty };
  const client = await acceptTerminal(
    offer,
    (Object.keys(asked) as StreamName[]).filter((name) => asked[name]),
  );
  if (client === undefined) return call.cancel();
  void client.closed.then(() => call.cancel());
  void relayInput(client, call);
  const status = await relayOutput(call, client, nodeName);
  call.cancel();
  // Before version 4 the error stream has only a failure's message.
  if (/^v[45]\./.test(offer.protocol)) client.streams.error?.write(JSON.stringify(status));
  else if (status.status !== 'Success') client.streams.error?.write(status.message ?? '');
  await client.finish();
}

export const exec: ConnectSubresource<Pod> = {
  type: 'connect',
  optionsKind: 'PodExecOptions',
  verbs: ['create', 'get'],
  options: ({ options }) => ({
    ...streamOptions(options),
    container: options.get('container') ?? undefined,
    command: options.getAll('command'),
  }),
  async serve(pod, context, http) {
    const command = context.request.options.getAll('command');
    if (command.length === 0) throw badRequest('you must specify at least one command for the container');
    await serveTerminal(pod, command, context, http);
  },
};

export const attach: ConnectSubresource<Pod> = {
  type: 'connect',
  optionsKind: 'PodAttachOptions',
  verbs: ['create', 'get'],
  options: ({ options }) => ({ ...streamOptions(options), container: options.get('container') ?? undefined }),
  serve: (pod, context, http) => serveTerminal(pod, [], context, http),
};
