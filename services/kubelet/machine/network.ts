import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { sameJson } from '#api/equal';
import { parseIpv4 } from '#api/ipv4';
import type { Pod } from '#api/types';
import { type Clock, sleep } from '#process/clock';
import type { CriClient } from '../runtime/cri-client.ts';
import { namesIn, readIfPresent, replaceFile, runProgram } from './files.ts';
import { type Forward, forwardsOf, hostPortRules } from './host-ports.ts';
import type { PodNetwork } from './machine.ts';

const NETWORK_NAME = 'pinnace';
const CONFIG_FILE = '10-pinnace.conflist';
const RELOAD_POLL_MS = 5;
const MAX_RELOAD_POLLS = 200;

export interface NetworkOptions {
  readonly cri: CriClient;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly rootDir: string;
  readonly cniConfDir: string;
  readonly nodeIP: string;
  readonly bootId: string;
}

/** Each pod gets a link of its own to the node and no bridge, so every packet between pods is routed and can be filtered. */
function cniConfig(podCidr: string, dataDir: string): string {
  const ipam = { type: 'host-local', dataDir, ranges: [[{ subnet: podCidr }]], routes: [{ dst: '0.0.0.0/0' }] };
  return JSON.stringify({ cniVersion: '0.3.1', name: NETWORK_NAME, plugins: [{ type: 'ptp', ipam }] });
}

/** Tells the CNI plugins, which containerd runs, what addresses to give pods, and leads host ports to them. */
export class LinuxNetwork implements PodNetwork {
  readonly #options: NetworkOptions;
  readonly #addressesDir: string;
  readonly #forwardsFile: string;
  #loadedCidr: string | undefined;
  #isReady = false;
  #forwards: Forward[] = [];
  #lastChange: Promise<unknown> = Promise.resolve();

  static async open(options: NetworkOptions): Promise<LinuxNetwork> {
    const network = new LinuxNetwork(options);
    await network.#forgetEarlierBoot();
    network.#forwards = JSON.parse((await readIfPresent(network.#forwardsFile)) || '[]') as Forward[];
    // What an earlier kubelet configured lets static pods start while no apiserver answers.
    network.#isReady = await network.#runtimeHas(NETWORK_NAME);
    return network;
  }

  private constructor(options: NetworkOptions) {
    this.#options = options;
    this.#addressesDir = join(options.rootDir, 'addresses');
    this.#forwardsFile = join(options.rootDir, 'host-ports.json');
  }

  get isReady(): boolean {
    return this.#isReady;
  }

  /**
   * No sandbox outlives a boot, so every address is free again. Stopping the sandboxes that the runtime remembers would
   * miss those that were half made when the power went.
   */
  async #forgetEarlierBoot(): Promise<void> {
    const { rootDir, bootId } = this.#options;
    const marker = join(rootDir, 'boot-id');
    if ((await readIfPresent(marker)) === bootId) return;
    const folder = join(this.#addressesDir, NETWORK_NAME);
    // The plugin's note of the last address stays, so that addresses still in others' endpoints are not the first reused.
    const leases = (await namesIn(folder)).filter((name) => parseIpv4(name) !== undefined);
    await Promise.all(
      [this.#forwardsFile, ...leases.map((name) => join(folder, name))].map((path) => rm(path, { force: true })),
    );
    await replaceFile(marker, bootId);
  }

  async #runtimeHas(configText: string): Promise<boolean> {
    const { status, info } = await this.#options.cri.status({ verbose: true });
    const isReady = status?.conditions?.some((condition) => condition.type === 'NetworkReady' && condition.status);
    return isReady === true && (info['cniconfig'] ?? '').includes(configText);
  }

  async configure(podCidr: string | undefined): Promise<void> {
    if (podCidr === undefined || podCidr === this.#loadedCidr) return;
    const { cniConfDir, clock, signal } = this.#options;
    this.#isReady = await this.#runtimeHas(podCidr);
    if (!this.#isReady) {
      await mkdir(cniConfDir, { recursive: true });
      await replaceFile(join(cniConfDir, CONFIG_FILE), cniConfig(podCidr, this.#addressesDir));
    }
    // containerd watches the folder and reloads within milliseconds, but tells nobody.
    for (let polls = 0; !this.#isReady; polls++) {
      if (polls === MAX_RELOAD_POLLS)
        throw new Error(`containerd does not load the CNI configuration in ${cniConfDir}`);
      await sleep(clock, RELOAD_POLL_MS, signal);
      this.#isReady = await this.#runtimeHas(podCidr);
    }
    this.#loadedCidr = podCidr;
  }

  forwardHostPorts(pod: Pod, podIP: string | undefined): Promise<void> {
    const wanted = podIP === undefined ? [] : forwardsOf(pod, podIP, this.#options.nodeIP);
    const change = this.#lastChange.then(() => this.#replaceForwards(pod.metadata.uid, wanted));
    this.#lastChange = change.catch(() => {});
    return change;
  }

  async #replaceForwards(uid: string, wanted: Forward[]): Promise<void> {
    if (
      sameJson(
        wanted,
        this.#forwards.filter(({ podUid }) => podUid === uid),
      )
    )
      return;
    // The newest come first, to win over a pod that is still stopping.
    const forwards = [...wanted, ...this.#forwards.filter(({ podUid }) => podUid !== uid)];
    await runProgram('nft', ['-f', '-'], hostPortRules(forwards));
    await replaceFile(this.#forwardsFile, JSON.stringify(forwards));
    this.#forwards = forwards;
  }
}
