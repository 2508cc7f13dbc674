// The supervisor's side of the dashboard. The two meet in files alone, so no fault in the lab's network parts them.
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import type { Clock } from '#process/clock';
import { UserError } from '#process/errors';
import { listen, listenOnFile, shortPathTo } from '#process/listen';
import { type DashboardVerbs, PAGE_SOCKET, TOKEN_FILE, VERBS_SOCKET } from '#rpc/lab-verbs';
import { poll } from '../host/poll.ts';
import { DASHBOARD_FOLDER } from '../plan/processes/dashboard.ts';
import { LAB_HOST, type Site } from '../plan/site.ts';
import type { LabHost } from './lab-host.ts';
import type { Verbs } from './protocol.ts';
import { withLog } from './readiness.ts';
import { questionServer } from './server.ts';

const LOOPBACK = '127.0.0.1';
const TOKEN_BYTES = 24;
const MAX_CONNECTIONS = 256;
const START_LIMIT_MS = 60_000;

function accepts(socketPath: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(socketPath, () => socket.destroy());
    socket.on('error', () => {}).on('close', (hadError) => resolve(!hadError));
  });
}

export interface DashboardOptions {
  readonly host: () => LabHost;
  /** The host's folder. */
  readonly folder: string;
  readonly site: () => Site;
  readonly listenAddress: string;
  readonly verbs: Pick<Verbs, 'status' | 'chaos'>;
  readonly watchEtcdLeaders: () => () => string[];
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** Nothing of it runs until the first `open`, so a lab that nobody watches pays nothing for it. */
export class Dashboard {
  readonly #options: DashboardOptions;
  #started: { token: string; pageSocket: string } | undefined;
  #door: { server: Server; port: number } | undefined;

  constructor(options: DashboardOptions) {
    this.#options = options;
  }

  /** Gives the link. A browser never sends the part that has the token, so no log or referrer can hold it. */
  async open(wantedPort: number = 0): Promise<string> {
    const { power } = this.#options.host();
    if (power !== 'on') throw new UserError(`${LAB_HOST} is ${power}. Run \`pinnace chaos heal ${LAB_HOST}\` first`);
    const { token, pageSocket } = (this.#started ??= await this.#start());
    await this.#awaitServing(pageSocket);
    return `http://${LOOPBACK}:${await this.#publish(pageSocket, wantedPort)}/#${token}`;
  }

  async #start(): Promise<{ token: string; pageSocket: string }> {
    const { host, site, verbs: labVerbs, watchEtcdLeaders } = this.#options;
    const folder = join(this.#options.folder, DASHBOARD_FOLDER);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const token = randomBytes(TOKEN_BYTES).toString('base64url');
    writeFileSync(join(folder, TOKEN_FILE), token, { mode: 0o600 });

    const etcdLeaders = watchEtcdLeaders();
    const verbs: DashboardVerbs = {
      state: async () => ({ ...(await labVerbs.status({})), etcdLeaders: etcdLeaders() }),
      chaos: labVerbs.chaos,
    };
    const server = questionServer(({ verb, request }) => {
      if (!Object.hasOwn(verbs, verb)) throw new UserError(`the dashboard may not ask for ${verb}`);
      return verbs[verb as keyof DashboardVerbs](request as never);
    });
    const shortPath = shortPathTo(folder);
    await listenOnFile(server, join(shortPath, VERBS_SOCKET));
    host().add('dashboard', site());
    return { token, pageSocket: join(shortPath, PAGE_SOCKET) };
  }

  async #awaitServing(pageSocket: string): Promise<void> {
    const { host, clock, signal } = this.#options;
    const process = host().agent?.process('dashboard');
    if (!process || process.state === 'killed' || process.state === 'paused') {
      throw new UserError(`the dashboard has a fault in force. Run \`pinnace chaos heal ${LAB_HOST}/dashboard\``);
    }
    const deadlineMs = clock.monotonicMs() + START_LIMIT_MS;
    await poll(clock, signal, async () => {
      const isServing = await accepts(pageSocket);
      const hasFailed = process.state === 'restarting' || clock.monotonicMs() > deadlineMs;
      if (!isServing && hasFailed) throw await withLog('the dashboard did not start', process);
      return isServing;
    });
  }

  async #publish(pageSocket: string, wantedPort: number): Promise<number> {
    if (this.#door && [0, this.#door.port].includes(wantedPort)) return this.#door.port;
    const server = createServer({ noDelay: true }, (client) => pipeline(client, connect(pageSocket), client, () => {}));
    server.maxConnections = MAX_CONNECTIONS;
    const port = await listen(server, { host: this.#options.listenAddress, port: wantedPort });
    this.#door?.server.close();
    this.#door = { server, port };
    return port;
  }
}
