import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Service } from '#api/types';
import type { Clock } from '#process/clock';
import { UserError } from '#process/errors';
import type { Address } from '#process/listen';
import type { ClusterFolder } from '../cluster/folder.ts';
import type { AdminApi } from '../supervisor/admin-api.ts';
import { ask } from '../supervisor/client.ts';
import { type Load, sendRequests } from './requests.ts';
import type { RequestResult, Traffic } from './scenario.ts';

/** A sender stops at this many, which bounds a run's memory and its report. */
const MAX_REQUESTS = 2_000_000;

/** What `pinnace send-requests` is given. */
export interface Order extends Pick<Load, 'probe' | 'perSecond'> {
  readonly address: Address;
}

export interface SenderOptions {
  readonly folder: ClusterFolder;
  readonly api: AdminApi;
  readonly self: readonly string[];
  readonly clock: Clock;
  /** The address of a node with no fault in force, as a load balancer in front of the cluster would choose. */
  readonly healthyNode: () => string;
}

export interface Sender {
  readonly name: string;
  /** In the order of their ends. */
  readonly results: RequestResult[];
  /** Waits for the requests that are open, and says whether the sender lasted until now. */
  stop(): Promise<boolean>;
}

type Send = (onResult: Load['onResult'], signal: AbortSignal) => Promise<void>;

async function fromNode(node: string, order: Order, { folder, self }: SenderOptions): Promise<Send> {
  const words = [...self, 'send-requests', JSON.stringify(order)];
  const { command, path } = await ask(folder, 'enter', { host: node, command: words });
  const [program = '', ...args] = command;
  return async (onResult, signal) => {
    const child = spawn(program, args, { env: { PATH: path }, stdio: ['pipe', 'pipe', 'inherit'], detached: true });
    signal.addEventListener('abort', () => child.stdin.on('error', () => {}).end());
    createInterface(child.stdout).on('line', (line) => onResult(JSON.parse(line) as RequestResult));
    await once(child, 'close');
  };
}

async function prepare(traffic: Traffic, options: SenderOptions): Promise<Send> {
  const { namespace, service, probe, perSecond } = traffic;
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/services/${encodeURIComponent(service)}`;
  const { spec } = await options.api.read<Service>('GET', path);
  const port = spec.ports?.find((one) => traffic.port === undefined || one.port === traffic.port);
  if (!port) throw new UserError(`the Service ${service} has no port ${traffic.port ?? 'at all'}`);
  if (traffic.fromNode !== undefined) {
    if (!spec.clusterIP || spec.clusterIP === 'None') throw new UserError(`the Service ${service} has no ClusterIP`);
    return fromNode(
      traffic.fromNode,
      { probe, perSecond, address: { host: spec.clusterIP, port: port.port } },
      options,
    );
  }
  const { nodePort } = port;
  if (!nodePort) throw new UserError(`the Service ${service} has no NodePort. Give it one, or send \`from: inside\``);
  const address = (): Address => ({ host: options.healthyNode(), port: nodePort });
  return (onResult, signal) => sendRequests({ probe, perSecond, address, onResult }, options.clock, signal);
}

export async function startSender(traffic: Traffic, options: SenderOptions): Promise<Sender> {
  const send = await prepare(traffic, options);
  const stopping = new AbortController();
  const results: RequestResult[] = [];
  let isOver = false;
  const sending = send((result) => {
    if (results.push(result) >= MAX_REQUESTS) stopping.abort();
  }, stopping.signal).finally(() => (isOver = true));
  return {
    name: `${traffic.service} from ${traffic.fromNode ?? 'outside'}`,
    results,
    async stop() {
      const lasted = !isOver;
      stopping.abort();
      await sending;
      return lasted;
    },
  };
}
