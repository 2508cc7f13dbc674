/** What separates a host's processes from the rest of the machine. */
export interface Enclosure {
  /** The command that runs `command` inside. Where the enclosure can, the container runtime gets a share of the CPU apart. */
  enter(command: readonly string[], share?: 'system' | 'runtime'): string[];
  /** The process that a command from `enter` has become or started, if it has got so far. */
  innerPid(spawnedPid: number): number | undefined;
  /** Stops the processes inside that have no supervisor, which are the pods, or lets them go on. */
  setFrozen(frozen: boolean): Promise<void>;
  /** Takes the host off the network for good, so that its peers hear nothing of what follows. */
  unplug(): Promise<void>;
  /** Ends everything inside at once. */
  close(): Promise<void>;
}

/** Has the kernel kill a process when the one that started it dies, so that a killed supervisor leaves no orphans. */
export const dieWithParent = (command: readonly string[]): string[] => ['setpriv', '--pdeathsig', 'KILL', ...command];

/** For simulated hosts, which need none, and for an agent that is already in a container or on a machine of its own. */
export const noEnclosure: Enclosure = {
  enter: dieWithParent,
  innerPid: (spawnedPid) => spawnedPid,
  setFrozen: () => Promise.resolve(),
  unplug: () => Promise.resolve(),
  close: () => Promise.resolve(),
};
