// Exec, attach and connections to pods. The runtime serves the first two, and port-forward, over SPDY.
import type { ServerDuplexStream } from '@grpc/grpc-js';
import { once } from 'node:events';
import { request } from 'node:http';
import { connect, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { badRequest, unavailable } from '#api/errors';
import { messageOf } from '#process/errors';
import type { pinnace } from '#rpc/generated/kubelet';
import { send } from '#rpc/kubelet-service';
import { SpdySession } from '#rpc/spdy/session';
import type { NodeContext } from '../context.ts';
import type { PodManager } from '../pods/manager.ts';
import { podIPOf, readySandbox } from '../pods/view.ts';
import { firstMessage, laterMessages } from './calls.ts';
import { runningContainerOf, workerOf } from './targets.ts';

type TerminalCall = ServerDuplexStream<pinnace.TerminalInput, pinnace.TerminalOutput.$Properties>;
type ConnectCall = ServerDuplexStream<pinnace.ConnectInput, pinnace.Chunk.$Properties>;

/** The session ends when `signal` aborts. */
function openSession(url: string, protocol: string, signal: AbortSignal): Promise<SpdySession> {
  const headers = { connection: 'Upgrade', upgrade: 'SPDY/3.1', 'x-stream-protocol-version': protocol };
  return new Promise((resolve, reject) => {
    request(url, { method: 'POST', headers, agent: false, signal })
      .on('error', reject)
      .on('response', (response) => reject(new Error(`the runtime answered ${response.resume().statusCode}`)))
      .on('upgrade', (_response, socket, head) => {
        socket.setNoDelay().unshift(head);
        signal.addEventListener('abort', () => socket.destroy());
        resolve(new SpdySession(socket));
      })
      .end();
  });
}

async function deliver(chunk: pinnace.Chunk.$Properties | null | undefined, to: Duplex | undefined): Promise<void> {
  if (to && chunk?.data?.length) await send(to, chunk.data);
  if (chunk?.end) to?.end();
}

export async function serveTerminal(
  call: TerminalCall,
  pods: PodManager,
  { machine }: NodeContext,
  signal: AbortSignal,
): Promise<void> {
  const open = (await firstMessage(call))?.open;
  const tty = open?.tty === true;
  // A terminal has one output.
  const wanted = {
    tty,
    stdin: open?.stdin === true,
    stdout: open?.stdout === true,
    stderr: open?.stderr === true && !tty,
  };
  const url = await machine.runtime.terminalUrl(runningContainerOf(pods, open?.target).id, open?.command ?? [], wanted);
  const session = await openSession(url, 'v4.channel.k8s.io', signal);
  const openIf = async (isWanted: boolean, streamtype: string): Promise<Duplex | undefined> =>
    isWanted ? session.open({ streamtype }) : undefined;
  await send(call, {});
  const [outcome, stdin, stdout, stderr, resize] = await Promise.all([
    session.open({ streamtype: 'error' }),
    openIf(wanted.stdin, 'stdin'),
    openIf(wanted.stdout, 'stdout'),
    openIf(wanted.stderr, 'stderr'),
    openIf(tty, 'resize'),
  ]);
  async function relayInput(): Promise<void> {
    for await (const input of laterMessages(call)) {
      await deliver(input.stdin, stdin);
      await deliver({ data: input.resize }, resize);
    }
  }
  async function relayOutput(name: 'stdout' | 'stderr', stream: Duplex | undefined): Promise<void> {
    for await (const data of stream ?? []) {
      await send(call, { [name]: data });
      // What arrives meanwhile shares the next message.
      await nextTurn();
    }
  }
  relayInput().catch(() => {});
  const [status] = await Promise.all([buffer(outcome), relayOutput('stdout', stdout), relayOutput('stderr', stderr)]);
  await send(call, { status });
}

interface PodConnection {
  readonly stream: Duplex;
  /** What went wrong, or nothing. It is known once the stream has ended. */
  readonly problem?: Promise<string>;
}

async function connectToLoopback(url: string, port: number, signal: AbortSignal): Promise<PodConnection> {
  const session = await openSession(url, 'portforward.k8s.io', signal);
  const headers = { port: String(port), requestid: '0' };
  const [errors, stream] = await Promise.all([
    session.open({ ...headers, streamtype: 'error' }),
    session.open({ ...headers, streamtype: 'data' }),
  ]);
  return { stream, problem: text(errors) };
}

async function connectToAddress(host: string, port: number, signal: AbortSignal): Promise<PodConnection> {
  const stream: Socket = connect({ host, port, signal, allowHalfOpen: true, noDelay: true });
  await once(stream, 'connect').catch((error: unknown) => {
    throw unavailable(`error trying to reach service: ${messageOf(error)}`);
  });
  return { stream: stream.on('error', () => {}) };
}

export async function serveConnection(
  call: ConnectCall,
  pods: PodManager,
  { machine, node }: NodeContext,
  signal: AbortSignal,
): Promise<void> {
  const open = (await firstMessage(call))?.open;
  const { pod, observed } = workerOf(pods, open?.target);
  const sandbox = readySandbox(observed);
  const podIP = podIPOf({ pod, ...observed }, node.ip);
  if (sandbox === undefined || podIP === undefined) throw badRequest(`pod ${pod.metadata.name} is not running`);
  if (machine.facts.isSimulated) throw unavailable('this node is simulated, so nothing listens in its pods');
  const port = open?.port ?? 0;
  const { stream, problem } = open?.loopback
    ? await connectToLoopback(await machine.runtime.portForwardUrl(sandbox.id), port, signal)
    : await connectToAddress(podIP, port, signal);
  await send(call, {});
  async function relayInput(): Promise<void> {
    for await (const { chunk } of laterMessages(call)) await deliver(chunk, stream);
  }
  relayInput().catch(() => {});
  for await (const data of stream.iterator({ destroyOnReturn: false })) await send(call, { data });
  const message = await problem;
  if (message) throw unavailable(message);
}
