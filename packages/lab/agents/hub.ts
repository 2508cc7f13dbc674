// The supervisor's side of its agents. It also serves them the loaded images, and a key for the timeline.
import { createReadStream } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import { basename } from 'node:path';
import { pipeline } from 'node:stream';
import { createSecureContext, type SecureContextOptions, type TLSSocket } from 'node:tls';
import { WebSocketServer } from 'ws';
import type { Clock } from '#process/clock';
import { UserError } from '#process/errors';
import { listen } from '#process/listen';
import type { Cut } from '../ground/ground.ts';
import type { RuledHost } from '../host/ruled-host.ts';
import { mayNameNode } from '../machines/certificates.ts';
import type { KeyPair } from '../pki/certificates.ts';
import { dropsAt } from './drops.ts';
import { HUB_PORT, MAX_MESSAGE_BYTES } from './protocol.ts';
import { RemoteHost } from './remote-host.ts';
import { hangUpOnSilence } from './watchdog.ts';

const MAX_CONNECTIONS = 2000;
const HANDSHAKE_LIMIT_MS = 10_000;

export interface TimelineKey extends KeyPair {
  readonly authority: string;
}

export interface HubOptions {
  /** The hosts that the supervisor runs itself. They have no agent, and no agent may take their names. */
  readonly local: () => RuledHost[];
  /** Hosts that are listed even while their agents are away. Any other must be a node. */
  readonly expected: readonly Pick<RuledHost, 'name' | 'nodes'>[];
  readonly advice: string;
  /** Asked for each connection, as certificates are renewed. */
  readonly credentials: () => SecureContextOptions;
  readonly timelineKey: () => TimelineKey;
  readonly images: () => string[];
  readonly clock: Clock;
}

export class Hub {
  /** Called when a host has come, has gone, or has another power. */
  onChange: () => void = () => {};
  readonly #options: HubOptions;
  readonly #hosts = new Map<string, RemoteHost>();
  readonly #sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES });
  readonly #server: Server;

  constructor(options: HubOptions) {
    this.#options = options;
    for (const { name, nodes } of options.expected) this.#hostNamed(name, nodes.length > 0);
    this.#server = createServer({
      requestCert: true,
      handshakeTimeout: HANDSHAKE_LIMIT_MS,
      SNICallback: (_, use) => use(null, createSecureContext(options.credentials())),
    });
    this.#server.maxConnections = MAX_CONNECTIONS;
    this.#server.on('request', (request, response) => this.#serve(request, response));
    this.#server.on('upgrade', (request, stream, head) => {
      const caller = this.#callerOf(request);
      if (!caller) return void stream.destroy();
      this.#sockets.handleUpgrade(request, stream, head, (socket) => {
        hangUpOnSilence(socket, 'message', options.clock);
        this.#hostNamed(caller.name, caller.isNode).attach(socket.on('error', () => {}));
      });
    });
  }

  get hosts(): RemoteHost[] {
    const order = [...this.#options.expected.map(({ name }) => name), ...[...this.#hosts.keys()].sort()];
    return [...new Set(order)].flatMap((name) => this.#hosts.get(name) ?? []);
  }

  /** Those that joined, and whose agents are away. */
  get absentees(): string[] {
    const { expected } = this.#options;
    return this.hosts
      .filter(({ name, power }) => power === 'unreachable' && !expected.some((host) => host.name === name))
      .map(({ name }) => name);
  }

  async listen(host: string): Promise<void> {
    await listen(this.#server, { host, port: HUB_PORT });
  }

  forgetAbsentee(name: string): void {
    if (this.absentees.includes(name)) this.#hosts.delete(name);
  }

  /** Replaces all earlier cuts. Those of a host without an address to itself are left out. */
  async setCuts(cuts: readonly Cut[]): Promise<void> {
    const ends = [...this.#addressOwners()].map(([address, { name, isRemote }]) => ({
      name,
      address,
      hasAgent: isRemote,
    }));
    await Promise.all(ends.map(async (end) => this.#hosts.get(end.name)?.setDrops(dropsAt(end, ends, cuts))));
  }

  requireOwnAddress({ name, address }: RuledHost): void {
    if (address === null) throw new UserError(`the agent of ${name} does not answer. ${this.#options.advice}`);
    const owner = this.#addressOwners().get(address)?.name;
    if (owner !== name) throw new UserError(`${name} shares its address with ${owner}, so name ${owner} instead`);
  }

  /** Of the hosts on one machine, the first stands for its network. */
  #addressOwners(): Map<string, RuledHost> {
    const owners = new Map<string, RuledHost>();
    for (const host of [...this.#options.local(), ...this.hosts]) {
      if (host.address !== null && !owners.has(host.address)) owners.set(host.address, host);
    }
    return owners;
  }

  #hostNamed(name: string, isNode: boolean): RemoteHost {
    const { advice } = this.#options;
    const host = this.#hosts.get(name) ?? new RemoteHost({ name, isNode, advice, onChange: () => this.onChange() });
    this.#hosts.set(name, host);
    return host;
  }

  #callerOf({ socket }: IncomingMessage): { name: string; isNode: boolean } | undefined {
    const { CN: user, O: groups } = (socket as TLSSocket).getPeerCertificate().subject ?? {};
    const [, kind, name] = /^(system:node|pinnace:host):(.+)$/.exec(String(user)) ?? [];
    if (name === undefined || this.#options.local().some((host) => host.name === name)) return undefined;
    const isNode = kind === 'system:node' && [groups].flat().includes('system:nodes');
    const expected = this.#options.expected.find((host) => host.name === name);
    if (expected?.nodes.length === 0) return kind === 'pinnace:host' ? { name, isNode } : undefined;
    return isNode && mayNameNode(name) ? { name, isNode } : undefined;
  }

  #serve(request: IncomingMessage, response: ServerResponse): void {
    const { images, timelineKey } = this.#options;
    if (!this.#callerOf(request)?.isNode) return void response.writeHead(403).end('only a node may ask');
    if (request.url === '/timeline-key') return void response.end(JSON.stringify(timelineKey()));
    if (request.url === '/images') return void response.end(JSON.stringify(images().map((path) => basename(path))));
    const archive = images().find((path) => request.url === `/images/${basename(path)}`);
    if (archive) pipeline(createReadStream(archive), response, () => {});
    else response.writeHead(404).end('there is no such thing');
  }
}
