// The ways in which probes and hooks reach a container.
import { Client as GrpcClient, credentials } from '@grpc/grpc-js';
import { once } from 'node:events';
import { type IncomingMessage, request as requestHttp } from 'node:http';
import { request as requestHttps } from 'node:https';
import { connect } from 'node:net';
import type { GRPCAction, HTTPGetAction, LifecycleHandler, Probe } from '#api/types';
import { type Clock, sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import { callUnary } from '#rpc/calls';
import { CHANNEL_OPTIONS } from '#rpc/channel';
import { grpc } from '#rpc/generated/health';
import { defineMethod } from '#rpc/service';
import type { AnyContainer } from '../pods/members.ts';
import { CommandTimeout, type Runtime } from '../runtime/runtime.ts';

const MAX_REDIRECTS = 10;
const MAX_MESSAGE_BYTES = 1024;
/** A probe only asks whether something answers, be it with its own certificate or with bare newlines. */
const LENIENT = { rejectUnauthorized: false, insecureHTTPParser: true };

export type Handler = Pick<Probe, 'exec' | 'httpGet' | 'tcpSocket' | 'grpc'> & Pick<LifecycleHandler, 'sleep'>;

export interface HandlerTarget {
  readonly runId: string;
  readonly container: AnyContainer;
  readonly podIP: string;
}

export interface Outcome {
  /** `unknown` says nothing of the container: the runtime could not be asked. */
  readonly result: 'success' | 'failure' | 'unknown';
  readonly message: string;
  /** An HTTP reply came, with an error's status. */
  readonly wasAnswered?: boolean;
}

/** A hook is a notice, so any HTTP reply shows that it has arrived. */
export const hookSucceeded = ({ result, wasAnswered = false }: Outcome): boolean => result === 'success' || wasAnswered;

const success: Outcome = { result: 'success', message: '' };
const failure = (message: string): Outcome => ({ result: 'failure', message });

export async function runHandler(
  { runtime, clock }: { runtime: Runtime; clock: Clock },
  handler: Handler,
  target: HandlerTarget,
  timeoutSeconds: number,
  signal: AbortSignal,
): Promise<Outcome> {
  if (handler.exec) return runCommand(runtime, target.runId, handler.exec.command ?? [], timeoutSeconds, signal);
  const limit = new AbortController();
  const abort = (): void => limit.abort();
  const cancel = timeoutSeconds > 0 ? clock.after(timeoutSeconds * 1000, abort) : undefined;
  signal.addEventListener('abort', abort);
  try {
    if (handler.httpGet) return await get(handler.httpGet, target, limit.signal);
    if (handler.grpc) return await checkGrpcHealth(handler.grpc, target, timeoutSeconds, clock);
    if (handler.tcpSocket) {
      const { host, port } = handler.tcpSocket;
      const socket = connect({ host: host || target.podIP, port: portNumber(port, target), signal: limit.signal });
      await once(socket, 'connect');
      socket.destroy();
    }
    if (handler.sleep) await sleep(clock, handler.sleep.seconds * 1000, limit.signal);
    return success;
  } catch (error) {
    return failure(limit.signal.aborted ? `no answer within ${timeoutSeconds}s` : messageOf(error));
  } finally {
    cancel?.();
    signal.removeEventListener('abort', abort);
  }
}

async function runCommand(
  runtime: Runtime,
  runId: string,
  command: string[],
  timeoutSeconds: number,
  signal: AbortSignal,
): Promise<Outcome> {
  try {
    const { exitCode, output } = await runtime.runCommand(runId, command, timeoutSeconds, signal);
    return exitCode === 0 ? success : failure(output.toString('utf8', 0, MAX_MESSAGE_BYTES));
  } catch (error) {
    if (error instanceof CommandTimeout) return failure(error.message);
    // The container is to blame for a command that it does not have.
    return {
      result: messageOf(error).includes('OCI runtime exec failed') ? 'failure' : 'unknown',
      message: messageOf(error),
    };
  }
}

function portNumber(port: number | string, { container }: HandlerTarget): number {
  const number = container.ports?.find(({ name }) => name === port)?.containerPort ?? Number(port);
  if (Number.isNaN(number)) throw new Error(`the container has no port named "${port}"`);
  return number;
}

/** Follows redirects on the same host. One that leads elsewhere counts as an answer. */
async function get(action: HTTPGetAction, target: HandlerTarget, signal: AbortSignal): Promise<Outcome> {
  const origin = `${action.scheme ?? 'HTTP'}://${action.host || target.podIP}:${portNumber(action.port, target)}`;
  const given = new Map<string, string>();
  for (const { name, value } of action.httpHeaders ?? []) {
    const earlier = given.get(name.toLowerCase());
    given.set(name.toLowerCase(), earlier === undefined ? value : `${earlier}, ${value}`);
  }
  const headers = { 'user-agent': 'kube-probe/1.34', accept: '*/*', ...Object.fromEntries(given) };
  let url = new URL(`${origin}/${(action.path ?? '').replace(/^\//, '')}`);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const send = url.protocol === 'https:' ? requestHttps : requestHttp;
    const request = send(url, { ...LENIENT, headers, signal, agent: false });
    const [response] = (await once(request.end(), 'response')) as [IncomingMessage];
    response.destroy();
    const { statusCode = 0, headers: replyHeaders } = response;
    if (statusCode >= 400) return { ...failure(`HTTP probe failed with statuscode: ${statusCode}`), wasAnswered: true };
    const next = statusCode >= 300 && replyHeaders.location ? new URL(replyHeaders.location, url) : undefined;
    if (next?.hostname !== url.hostname) return success;
    url = next;
  }
  return failure(`stopped after ${MAX_REDIRECTS} redirects`);
}

const { HealthCheckRequest, HealthCheckResponse } = grpc.health.v1;
const healthCheck = defineMethod('/grpc.health.v1.Health/Check', 'unary', HealthCheckRequest, HealthCheckResponse);

async function checkGrpcHealth(
  { port, service }: GRPCAction,
  { podIP }: HandlerTarget,
  timeoutSeconds: number,
  clock: Clock,
): Promise<Outcome> {
  const channel = new GrpcClient(`${podIP}:${port}`, credentials.createInsecure(), CHANNEL_OPTIONS);
  try {
    const deadline = clock.nowMs() + timeoutSeconds * 1000;
    const { status } = await callUnary(channel, healthCheck, { service }, { deadline });
    if (status === HealthCheckResponse.ServingStatus.SERVING) return success;
    return failure(`service unhealthy (responded with "${HealthCheckResponse.ServingStatus[status]}")`);
  } finally {
    channel.close();
  }
}
