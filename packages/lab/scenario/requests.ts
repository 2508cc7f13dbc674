import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { finished } from 'node:stream/promises';
import { type Clock, sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Address } from '#process/listen';
import type { Probe, RequestResult } from './scenario.ts';

async function askHttp(address: Address, path: string, signal: AbortSignal): Promise<void> {
  const request = get({ ...address, path, agent: false, signal });
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  request.on('error', () => {});
  await finished(response.resume());
  if ((response.statusCode ?? 0) >= 400) throw new Error(`HTTP ${response.statusCode}`);
}

function askTcp(address: Address, send: string, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const socket = connect({ ...address, signal });
    socket.on('error', reject).once('close', () => reject(new Error('closed without a reply')));
    socket.once('data', () => {
      resolve();
      socket.destroy();
    });
    socket.write(send);
  });
}

/** Gives why the request failed, if it did. Each has a connection of its own. */
export async function ask(address: Address, probe: Probe): Promise<string | undefined> {
  const signal = AbortSignal.timeout(Math.ceil(probe.timeoutMs));
  try {
    await (probe.protocol === 'http' ? askHttp(address, probe.path, signal) : askTcp(address, probe.send, signal));
    return undefined;
  } catch (error) {
    return signal.aborted ? 'timed out' : messageOf(error);
  }
}

export interface Load {
  readonly probe: Probe;
  readonly perSecond: number;
  readonly address: () => Address;
  readonly onResult: (result: RequestResult) => void;
}

/** Keeps its pace whether or not replies come, as users do. A sender that waited would hide an outage's failures. */
export async function sendRequests(load: Load, clock: Clock, signal: AbortSignal): Promise<void> {
  const open = new Set<Promise<unknown>>();
  const startedMs = clock.monotonicMs();
  for (let sent = 1; !signal.aborted; sent++) {
    const atMs = clock.nowMs();
    const request: Promise<unknown> = ask(load.address(), load.probe)
      .then((error) => load.onResult({ atMs, error }))
      .finally(() => open.delete(request));
    open.add(request);
    await sleep(clock, startedMs + (sent * 1000) / load.perSecond - clock.monotonicMs(), signal);
  }
  await Promise.all(open);
}
