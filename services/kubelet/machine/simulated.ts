import { randomUUID } from 'node:crypto';
import { type Cidr, formatIpv4, parseCidr } from '#api/ipv4';
import type { Clock } from '#process/clock';
import { SimulatedRuntime } from '../runtime/simulated.ts';
import type { Machine, PodDisk, PodNetwork } from './machine.ts';

const DISK_BYTES = 100 * 2 ** 30;
/** 240.0.0.0, from which on nothing is routed. */
const FIRST_RESERVED_ADDRESS = 240 * 2 ** 24;
const RESERVED_RANGE_SIZE = 256;
const RESERVED_RANGES = 2 ** 20 - 1;

/** Until the node has a podCIDR, or when the cluster has run out of them, addresses come from a reserved range. */
class SimulatedNetwork implements PodNetwork {
  readonly isReady = true;
  #range: Pick<Cidr, 'first' | 'size'>;
  #allocations = 0;

  constructor(bootId: string) {
    const index = Number.parseInt(bootId.slice(0, 8), 16) % RESERVED_RANGES;
    this.#range = { first: FIRST_RESERVED_ADDRESS + index * RESERVED_RANGE_SIZE, size: RESERVED_RANGE_SIZE };
  }

  async configure(podCidr: string | undefined): Promise<void> {
    this.#range = parseCidr(podCidr ?? '') ?? this.#range;
  }

  async forwardHostPorts(): Promise<void> {}

  /** In rotation, as on a real node, and without the network's, the gateway's and the broadcast address. */
  allocate(taken: ReadonlySet<string>): string {
    const usable = this.#range.size - 3;
    for (let tries = 0; tries < usable; tries++) {
      const address = formatIpv4(this.#range.first + 2 + (this.#allocations++ % usable));
      if (!taken.has(address)) return address;
    }
    throw new Error("no address is free in the node's range");
  }
}

const nothing = async (): Promise<void> => {};
const nowhere = async (): Promise<string> => '';

const noDisk: PodDisk = {
  mountVolume: nowhere,
  bindSubPath: nowhere,
  writeHostsFile: nowhere,
  logDirectory: () => '',
  prepareRun: nowhere,
  terminationMessage: async () => '',
  removeRun: nothing,
  unmountVolumes: nothing,
  removePod: nothing,
  listPodUids: async () => [],
  usage: async () => ({ volumeBytes: new Map(), logBytes: 0 }),
};

/** A machine in memory, whose probes and hooks all succeed. Its containers end with the process, so each start is a boot. */
export function createSimulatedMachine(clock: Clock, bootId: string = randomUUID()): Machine {
  const network = new SimulatedNetwork(randomUUID());
  const runtime = new SimulatedRuntime(clock, (taken) => network.allocate(taken));
  return {
    facts: {
      isSimulated: true,
      bootId,
      kernelVersion: 'simulated',
      osImage: 'simulated',
      hasCgroupV2: false,
      diskBytes: DISK_BYTES,
      resolver: { servers: [], searches: [], options: [] },
      hostsFile: '',
    },
    runtime,
    network,
    disk: noDisk,
    runHandler: async () => ({ result: 'success', message: '' }),
    async usage() {
      const runs = await runtime.usage();
      return {
        cpuNanoseconds: runs.reduce((sum, run) => sum + run.cpuNanoseconds, 0),
        workingSetBytes: runs.reduce((sum, run) => sum + run.workingSetBytes, 0),
        diskAvailableBytes: DISK_BYTES,
      };
    },
  };
}
