import { join } from 'node:path';
import { readKubeconfig } from '#client/kubeconfig';
import type { Clock } from '#process/clock';
import { messageOf } from '#process/errors';
import type { Logger } from '#process/log';
import { noTimeline, type Timeline } from '#process/timeline/record';
import type { ClusterFolder } from '../cluster/folder.ts';
import { loadedImages } from '../cluster/loaded-images.ts';
import type { ClusterSpec } from '../cluster/spec.ts';
import type { Ground } from '../ground/ground.ts';
import { stopInOrder } from '../host/agent.ts';
import { findHost } from '../host/ruled-host.ts';
import type { SupervisedProcess } from '../host/supervised-process.ts';
import { issue } from '../pki/certificates.ts';
import { type Keyring, loadKeyring } from '../pki/keyring.ts';
import { ADMIN, writeUserKubeconfig } from '../pki/kubeconfig.ts';
import { hostRoles, type Site } from '../plan/site.ts';
import { AdminApi } from './admin-api.ts';
import { LabHost } from './lab-host.ts';

export interface LabOptions {
  readonly folder: ClusterFolder;
  readonly spec: ClusterSpec;
  readonly ground: Ground;
  readonly tools: Pick<Site, 'commands' | 'cniFolder'>;
  readonly restoredAtSeconds?: number;
  readonly builtinImages: readonly string[];
  /** With a PATH on which the lab's programs are found. */
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly log: Logger;
  /** Aborts when the lab is to stop. */
  readonly signal: AbortSignal;
}

export type CrashListener = (host: string, process: SupervisedProcess, how: string) => void;

type Occasion = 'start' | 'renewal';

/** A running lab: its hosts, and what they have in common. */
export class Lab {
  readonly options: LabOptions;
  /** None of the certificates that this run issues is older. */
  readonly openedAtMs: number;
  readonly crashListeners = new Set<CrashListener>();
  timeline: Timeline = noTimeline;
  /** Whether any link is made to drop packets. */
  hasCuts = false;
  #api: AdminApi;
  #keyring: Keyring | undefined;
  #spec: ClusterSpec;
  #hosts: LabHost[] = [];

  constructor(options: LabOptions) {
    const { spec } = options;
    this.options = options;
    this.openedAtMs = options.clock.nowMs();
    this.#api = this.#openApi('start');
    this.#spec = spec;
    this.reshape(spec);
  }

  get api(): AdminApi {
    return this.#api;
  }

  get keyring(): Keyring {
    return (this.#keyring ??= loadKeyring(this.options.folder.pki, this.options.clock.nowMs()));
  }

  get spec(): ClusterSpec {
    return this.#spec;
  }

  get hosts(): readonly LabHost[] {
    return this.#hosts;
  }

  get site(): Site {
    const { tools, ground, restoredAtSeconds } = this.options;
    return {
      spec: this.#spec,
      hosts: [...this.#hosts.map(({ host }) => host), ...(ground.remoteHosts ?? [])],
      ...tools,
      ...ground.amenities,
      restoredAtSeconds,
    };
  }

  get images(): string[] {
    return [...this.options.builtinImages, ...loadedImages(this.options.folder)];
  }

  host(name: string): LabHost {
    return findHost(this.#hosts, name);
  }

  /** Makes the list of hosts match `spec`. New hosts are off, and hosts that go must be. */
  reshape(spec: ClusterSpec): void {
    const { folder, ground, env, clock, log } = this.options;
    const before = new Map(this.#hosts.map((host) => [host.name, host]));
    this.#hosts = hostRoles(spec).map((role) => {
      const { name } = role;
      const host: LabHost =
        before.get(name) ??
        new LabHost({
          host: { ...role, ...ground.place(name) },
          folder: folder.host(name),
          ground,
          logs: 'files',
          keyring: spec.machine?.server ? undefined : this.keyring,
          env,
          clock,
          onCrash: (process, how) => this.#crashed(name, process, how),
          onLost: () => void host.powerOff().catch((error: unknown) => log.error(messageOf(error))),
        });
      before.delete(name);
      return host;
    });
    for (const name of before.keys()) ground.release(name);
    this.#spec = spec;
  }

  boot(host: LabHost, signal: AbortSignal = this.options.signal): Promise<void> {
    return host.boot(this.site, this.images, signal);
  }

  async stop(gracefully: boolean): Promise<void> {
    if (gracefully) await stopInOrder(this.#hosts.flatMap(({ agent }) => agent?.processes ?? []));
    await Promise.all(this.#hosts.map((host) => host.kill()));
  }

  /** Renews the user's kubeconfig too. */
  renewOwnAccess(): void {
    this.#api = this.#openApi('renewal');
  }

  #openApi(occasion: Occasion): AdminApi {
    return this.options.spec.machine?.server ? this.#openAsNode() : this.#openAsAdmin(occasion);
  }

  #openAsAdmin(occasion: Occasion): AdminApi {
    const { folder, spec, ground, clock } = this.options;
    const server = `https://${ground.apiAddress ?? '127.0.0.1'}:${ground.apiPort}`;
    const { cluster } = this.keyring.authorities;
    const admin = issue(cluster, ADMIN, clock.nowMs(), spec.certificateLifeMs);
    const parts = { server, authority: cluster.certificate, user: ADMIN.user, ...admin };
    // The port, and after a restore the authority, can differ from the last run's.
    const stale = occasion === 'start' ? (['users', 'clusters'] as const) : (['users'] as const);
    writeUserKubeconfig(folder.kubeconfig, join(folder.supervisor, 'broken-kubeconfig'), parts, stale);
    return new AdminApi(server, { ca: cluster.certificate, cert: admin.certificate, key: admin.key });
  }

  /** A machine that has joined has its node's credentials and no others. */
  #openAsNode(): AdminApi {
    const { folder, spec } = this.options;
    const { server, ...credentials } = readKubeconfig(
      join(folder.host(spec.nodes[0]?.name ?? ''), 'pki/kubelet.kubeconfig'),
    );
    return new AdminApi(server, { ...credentials, servername: 'kubernetes' });
  }

  #crashed(host: string, process: SupervisedProcess, how: string): void {
    const message = `${host}/${process.plan.name} ${how}`;
    this.options.log.warn(message);
    this.timeline.record({ what: 'process-crashed', object: `Host/${host}`, message });
    for (const listener of this.crashListeners) listener(host, process, how);
  }
}
