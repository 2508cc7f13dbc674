import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import { type Clock, systemClock } from './clock.ts';
import { UserError } from './errors.ts';
import { describeFlags, flag, type FlagTable, type FlagValues, parseFlags } from './flags.ts';
import { createHealthServer, Health } from './health.ts';
import { listen, parseAddress } from './listen.ts';
import { createLogger, type Logger } from './log.ts';
import { Reloads } from './reloads.ts';
import type { NatsAccess } from './timeline/nats.ts';
import { TimelinePublisher } from './timeline/publisher.ts';
import { noTimeline, type Timeline } from './timeline/record.ts';

const SHUTDOWN_LIMIT_MS = 3000;

/** What every process is handed, and passes on in place of globals. */
export interface ProcessContext {
  readonly log: Logger;
  readonly clock: Clock;
  readonly health: Health;
  readonly reloads: Reloads;
  readonly timeline: Timeline;
  /** For a process that also reads the timeline. Absent without NATS. */
  readonly timelineAccess?: NatsAccess;
  /** The machine or lab host that this process runs on. */
  readonly host: string;
  /** Aborts when the process is asked to stop. */
  readonly signal: AbortSignal;
  /** Registers work that must finish before the process exits. The last registered runs first. */
  readonly onShutdown: (action: () => Promise<void> | void) => void;
}

export interface ProcessDefinition<T extends FlagTable> {
  readonly name: string;
  readonly summary: string;
  readonly flags: T;
  /** Its metrics are served through the API, under authorization, so the health port must not be a way around that. */
  readonly guardsMetrics?: true;
  /** Resolves once the process serves. `/readyz` fails until then. */
  start(flags: FlagValues<T>, context: ProcessContext): Promise<void>;
}

const commonFlags = {
  'log-level': flag.choice(['info', 'debug', 'warn', 'error'], 'The least severe level that is logged'),
  'health-address': flag.optional(
    'HOST:PORT on which to serve health, and metrics that the API does not, over plain HTTP',
  ),
  'host-name': flag.optional("This host's name in leases and the timeline, if not the machine's own"),
  'nats-servers': flag.list([], 'HOST:PORT of NATS. Without it nothing is recorded in the timeline'),
  'nats-cafile': flag.string('', "The certificate of NATS's CA"),
  'nats-certfile': flag.string('', "This process's certificate for NATS"),
  'nats-keyfile': flag.string('', 'The key of --nats-certfile'),
};

function createContext(name: string, flags: FlagValues<typeof commonFlags>): ProcessContext {
  const log = createLogger(name, flags['log-level']);
  const host = flags['host-name'] ?? hostname();
  const stopping = new AbortController();
  const { signal } = stopping;
  setMaxListeners(0, signal);
  const shutdownActions: (() => Promise<void> | void)[] = [];

  async function shutDown(): Promise<void> {
    if (signal.aborted) return;
    log.info('stopping');
    stopping.abort();
    setTimeout(() => process.exit(1), SHUTDOWN_LIMIT_MS);
    for (const action of shutdownActions.toReversed()) await action();
    process.exit(0);
  }
  for (const name of ['SIGTERM', 'SIGINT']) process.on(name, () => void shutDown());
  const reloads = new Reloads(log);
  process.on('SIGHUP', () => reloads.run());

  const access = {
    servers: flags['nats-servers'],
    caFile: flags['nats-cafile'],
    certFile: flags['nats-certfile'],
    keyFile: flags['nats-keyfile'],
  };
  const clock = systemClock;
  const timelineAccess = access.servers.length > 0 ? access : undefined;
  const timeline = timelineAccess
    ? new TimelinePublisher({ access, host, process: name, clock, log, signal })
    : noTimeline;
  const onShutdown: ProcessContext['onShutdown'] = (action) => void shutdownActions.push(action);
  return { log, clock, health: new Health(), reloads, timeline, timelineAccess, host, signal, onShutdown };
}

async function start<T extends FlagTable>(definition: ProcessDefinition<T>, args: string[]): Promise<void> {
  const table = { ...definition.flags, ...commonFlags };
  if (args.includes('--help') || args.includes('-h')) {
    process.stdout.write(
      `${definition.summary}\n\nUsage: pinnace ${definition.name} [flags]\n\n${describeFlags(table)}`,
    );
    return;
  }
  const flags = parseFlags(table, args) as FlagValues<T> & FlagValues<typeof commonFlags>;
  const context = createContext(definition.name, flags);
  let started = false;
  context.health.require('started', () => started && !context.signal.aborted);
  const healthAddress: string | undefined = flags['health-address'];
  if (healthAddress)
    await listen(createHealthServer(context.health, !definition.guardsMetrics), parseAddress(healthAddress));
  await definition.start(flags, context);
  started = true;
  context.log.info('ready');
  context.timeline.record({ what: 'process-started', message: `${definition.name} is ready` });
}

/** The body of a process's `main.ts`: flags, logging, health, the timeline, signals and the exit code. */
export function runProcess<T extends FlagTable>(definition: ProcessDefinition<T>): void {
  start(definition, process.argv.slice(2)).catch((error: unknown) => {
    console.error(`${definition.name}:`, error instanceof UserError ? error.message : error);
    process.exit(1);
  });
}
