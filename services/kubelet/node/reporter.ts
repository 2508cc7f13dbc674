import { findCondition } from '#api/conditions';
import { hasReason } from '#api/errors';
import { Node } from '#api/kinds';
import { hasLabels } from '#api/label-selector';
import type { NodeStatus, Taint } from '#api/types';
import type { Cache } from '#client/cache';
import { inform } from '#client/informers';
import { WorkQueue } from '#client/work-queue';
import type { Backoff } from '#process/backoff';
import { deferred } from '#process/deferred';
import { messageOf } from '#process/errors';
import type { NodeContext } from '../context.ts';
import type { Image } from '../runtime/runtime.ts';
import { NodeLease, type Timing } from './lease.ts';
import { ARCHITECTURE, differsBeyondHeartbeats, nodeStatusOf, type Pressure } from './status.ts';

const KEY = 'node';
const RETRY: Backoff = { firstMs: 20, maxMs: 500 };
/** A status that has not changed is still written this often. The Lease is the real heartbeat. */
const REPORT_PERIOD_MS = 300_000;
/** Containers outlive a restart of containerd, so a short absence is no reason to give up the node. */
const RUNTIME_GRACE_MS = 5000;
const RUNTIME_RECHECK_MS = 250;

export interface Registration {
  /** Otherwise somebody else creates the Node. */
  readonly createsNode: boolean;
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: Taint[];
  readonly timing: Timing;
  readonly ownNodeCount: number;
  readonly checkPeriodMs: number;
}

export interface ReporterOptions {
  readonly context: NodeContext;
  readonly registration: Registration;
  readonly runtimeVersion: string;
  readonly port: number;
  readonly pressure: () => Pressure;
  readonly onNetworkReady: () => void;
}

/** Registers the node, keeps its status true, and holds its Lease. */
export class NodeReporter {
  readonly #options: ReporterOptions;
  readonly #cache: Cache<Node>;
  readonly #queue: WorkQueue;
  readonly #lease: NodeLease;
  readonly #registered = deferred();
  #hasSeenNode = false;
  #images: Image[] = [];
  #runtimeDownSinceMs: number | undefined;

  constructor(options: ReporterOptions) {
    const { context, registration } = options;
    const { clock, signal, node, log } = context;
    this.#options = options;
    const work = (): Promise<void> =>
      this.#report().catch((error: unknown) => {
        if (!hasReason(error, 'Conflict', 'AlreadyExists')) log.warn(`cannot report the node: ${messageOf(error)}`);
        throw error;
      });
    this.#queue = new WorkQueue({ clock, signal, concurrency: 1, backoff: RETRY, work });
    this.#lease = new NodeLease({
      context,
      ...registration,
      currentNode: () => this.node,
      onAcquired: () => this.check(),
    });
    this.#cache = inform(context, Node, { fieldSelector: `metadata.name=${node.name}` });
    this.#cache.onChange(() => {
      if (!this.#hasSeenNode) void this.#lease.keep();
      this.#hasSeenNode = true;
      this.check();
    });
    this.check();
    void this.#cache.synced.then(() => this.#queue.start());
  }

  get node(): Node | undefined {
    return this.#cache.get(this.#options.context.node.name);
  }

  /** Resolves once the API has this boot's id. Until then the node may be fenced as off, so it must start nothing. */
  get registered(): Promise<void> {
    return this.#registered.promise;
  }

  check(): void {
    this.#queue.mark(KEY);
  }

  async #report(): Promise<void> {
    const { context, registration } = this.#options;
    const { client, machine } = context;
    const { node } = this;
    await this.#askRuntime();
    if (node === undefined) {
      // A Node that is deleted later was deleted on purpose.
      if (registration.createsNode && !this.#hasSeenNode) await this.#create();
      else context.log.warn('the Node does not exist: waiting for somebody to create it');
      return;
    }
    const networkError = await this.#configureNetwork(node);
    const status = this.#statusOf(node.status, networkError);
    const ready = findCondition(node.status.conditions, 'Ready');
    // With its lease still lapsed, the node would be declared dead again at once.
    if (ready?.status === 'Unknown' && !this.#lease.isHeld) return;
    const isOld = context.clock.nowMs() - Date.parse(ready?.lastHeartbeatTime ?? '') > REPORT_PERIOD_MS;
    const isNewBoot = node.status.nodeInfo?.bootID !== machine.facts.bootId;
    if (isOld || differsBeyondHeartbeats(node.status, status)) await client.updateStatus(Node, node, status);
    if (isNewBoot && !hasLabels(this.#labels(), node.metadata.labels)) {
      await client.patch(Node, node.metadata, { metadata: { labels: this.#labels() } });
    }
    if (this.#lease.isHeld) this.#registered.resolve();
    const isTroubled = this.#runtimeDownSinceMs !== undefined || networkError !== undefined;
    this.#queue.markAfter(KEY, isTroubled ? RUNTIME_RECHECK_MS : registration.checkPeriodMs);
  }

  async #create(): Promise<void> {
    const { client, node } = this.#options.context;
    const { taints } = this.#options.registration;
    const metadata = { name: node.name, labels: this.#labels() };
    await client.create(Node, { metadata, spec: { taints }, status: this.#statusOf({}, undefined) });
  }

  #labels(): Record<string, string> {
    const { node, machine } = this.#options.context;
    return {
      'kubernetes.io/hostname': node.name,
      'kubernetes.io/os': 'linux',
      'kubernetes.io/arch': ARCHITECTURE,
      'beta.kubernetes.io/os': 'linux',
      'beta.kubernetes.io/arch': ARCHITECTURE,
      ...(machine.facts.isSimulated && { 'pinnace.dev/simulated': 'true' }),
      ...this.#options.registration.labels,
    };
  }

  async #askRuntime(): Promise<void> {
    const { machine, clock } = this.#options.context;
    const askedAtMs = clock.monotonicMs();
    try {
      await machine.runtime.version();
      this.#images = await machine.runtime.listImages();
      this.#runtimeDownSinceMs = undefined;
    } catch {
      this.#runtimeDownSinceMs ??= askedAtMs;
    }
  }

  /** Resolves to what went wrong, if anything did. */
  async #configureNetwork({ spec }: Node): Promise<string | undefined> {
    const { network } = this.#options.context.machine;
    const wasReady = network.isReady;
    const failure = await network.configure(spec.podCIDR).then(() => undefined, messageOf);
    if (network.isReady && !wasReady) this.#options.onNetworkReady();
    return failure;
  }

  #statusOf(stored: NodeStatus, networkError: string | undefined): NodeStatus {
    const { context, port, runtimeVersion, pressure } = this.#options;
    const { clock, machine } = context;
    const isRuntimeDown = clock.monotonicMs() - (this.#runtimeDownSinceMs ?? Infinity) >= RUNTIME_GRACE_MS;
    const networkTrouble = machine.network.isReady
      ? undefined
      : `container runtime network not ready: ${networkError ?? 'the node has no podCIDR yet'}`;
    const trouble = isRuntimeDown ? 'container runtime is down' : networkTrouble;
    const findings = {
      nowMs: clock.nowMs(),
      port,
      runtimeVersion,
      images: this.#images,
      pressure: pressure(),
      trouble,
    };
    return nodeStatusOf(stored, findings, context);
  }
}
