// A lab's cgroups are LAB/HOST, which has the host's budget, with `system`, `runtime` and `pods` beneath it.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Clock } from '#process/clock';
import { hasCode, UserError } from '#process/errors';
import { poll } from '../../host/poll.ts';
import { type Budget, budgetFiles, type Hierarchy, parseHierarchies, weightFiles } from './hierarchies.ts';

const NEEDED_CONTROLLERS = ['cpu', 'memory', 'pids'];
const MAX_DELEGATION_TRIES = 1000;
const REMOVAL_LIMIT_MS = 30_000;

const words = (folder: string, file: string): string[] => readFileSync(join(folder, file), 'utf8').match(/\S+/g) ?? [];

export function readHierarchies(): Hierarchy[] {
  const read = (name: string): string => readFileSync(`/proc/self/${name}`, 'utf8');
  const hierarchies = parseHierarchies(read('cgroup'), read('mountinfo'));
  if (hierarchies.length === 0) throw new UserError('this machine has no cgroups mounted. Try --runtime simulated');
  return hierarchies;
}

function makeCgroup({ controllers }: Hierarchy, folder: string): void {
  mkdirSync(folder, { recursive: true });
  if (!controllers.split(',').includes('cpuset')) return;
  // In version 1 a new cpuset is empty, and takes no process.
  for (const file of ['cpuset.cpus', 'cpuset.mems']) {
    writeFileSync(join(folder, file), readFileSync(join(dirname(folder), file)));
  }
}

function moveProcesses(folder: string, leaf: string): void {
  for (const pid of words(folder, 'cgroup.procs')) {
    mkdirSync(join(folder, leaf), { recursive: true });
    try {
      writeFileSync(join(folder, leaf, 'cgroup.procs'), pid);
    } catch (error) {
      if (!hasCode(error, 'ESRCH')) throw error;
    }
  }
}

/** In version 2 a cgroup may have processes or hand controllers to its children, not both. */
function delegate(folder: string, leaf: string): void {
  // The machine's own root is exempt, and has the kernel's threads, which cannot move. It alone lacks this file.
  const isExempt = !existsSync(join(folder, 'cgroup.type'));
  const controllers = words(folder, 'cgroup.controllers').filter(
    (name) => !isExempt || NEEDED_CONTROLLERS.includes(name),
  );
  for (let tries = 1; ; tries++) {
    if (!isExempt) moveProcesses(folder, leaf);
    try {
      return writeFileSync(join(folder, 'cgroup.subtree_control'), controllers.map((name) => `+${name}`).join(' '));
    } catch (error) {
      // A process was born or has entered meanwhile, or one that is exiting still counts.
      if (!hasCode(error, 'EBUSY') || tries === MAX_DELEGATION_TRIES) throw error;
    }
  }
}

/**
 * A lab goes beneath the cgroup that it is started from, so that limits on its user hold for it too. In version 2
 * that cgroup cannot share out controllers, so the lab goes beneath the nearest ancestor that does.
 */
function parentOf({ version, own, mountPoint }: Hierarchy): string {
  if (version === 1) return own;
  for (let folder = own; folder.startsWith(mountPoint); folder = dirname(folder)) {
    const shared = words(folder, 'cgroup.subtree_control');
    if (NEEDED_CONTROLLERS.every((name) => shared.includes(name))) return folder;
  }
  // There is none in a container, whose root cgroup holds its processes, or where nothing has needed them yet.
  delegate(mountPoint, 'init');
  return mountPoint;
}

/** Both versions' files are tried, as a folder left by an earlier run comes with no word of its version. */
function setFrozen(folder: string, frozen: boolean): void {
  const settings = { 'freezer.state': frozen ? 'FROZEN' : 'THAWED', 'cgroup.freeze': frozen ? '1' : '0' };
  for (const [file, value] of Object.entries(settings)) {
    if (existsSync(join(folder, file))) writeFileSync(join(folder, file), value);
  }
}

/** One pass, deepest first. It is done when the processes that were dying have gone. */
function tryRemove(folder: string): boolean {
  try {
    // In version 1 a frozen process does not even die.
    setFrozen(folder, false);
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      if (entry.isDirectory()) tryRemove(join(folder, entry.name));
    }
    rmdirSync(folder);
    return true;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENODEV', 'EBUSY')) return !existsSync(folder);
    throw error;
  }
}

export async function removeCgroups(folders: readonly string[], clock: Clock): Promise<void> {
  const areGone = (): boolean => folders.map(tryRemove).every(Boolean);
  await poll(clock, AbortSignal.timeout(REMOVAL_LIMIT_MS), areGone).catch((error: unknown) => {
    const busy = folders.find((folder) => existsSync(folder));
    if (hasCode(error, 'EACCES', 'EPERM')) throw new UserError(`only root can remove the cgroup ${busy}. Use sudo`);
    throw new UserError(`a process in the cgroup ${busy} will not end. End it, then try again`, { cause: error });
  });
}

/** One cgroup, which in version 1 is a folder in each hierarchy. */
export class Cgroup {
  readonly #places: readonly (readonly [Hierarchy, string])[];

  static forLab(name: string): Cgroup {
    return new Cgroup(readHierarchies().map((hierarchy) => [hierarchy, join(parentOf(hierarchy), name)]));
  }

  private constructor(places: readonly (readonly [Hierarchy, string])[]) {
    this.#places = places;
  }

  get folders(): string[] {
    return this.#places.map(([, folder]) => folder);
  }

  get hierarchies(): Hierarchy[] {
    return this.#places.map(([hierarchy]) => hierarchy);
  }

  child(name: string): Cgroup {
    return new Cgroup(this.#places.map(([hierarchy, folder]) => [hierarchy, join(folder, name)]));
  }

  create(): this {
    for (const [hierarchy, folder] of this.#places) makeCgroup(hierarchy, folder);
    return this;
  }

  /** Lets the children have limits of their own. Processes that are in the way move to the child `leaf`. */
  delegate(leaf: string): void {
    for (const [{ version }, folder] of this.#places) if (version === 2) delegate(folder, leaf);
  }

  limit(budget: Budget): void {
    this.#set((hierarchy) => budgetFiles(hierarchy, budget));
  }

  weighAs(processCount: number): void {
    this.#set((hierarchy) => weightFiles(hierarchy, processCount));
  }

  #set(filesFor: (hierarchy: Hierarchy) => [string, string][]): void {
    for (const [hierarchy, folder] of this.#places) {
      for (const [file, value] of filesFor(hierarchy)) {
        try {
          writeFileSync(join(folder, file), value);
        } catch (error) {
          // Version 1 refuses a quota above an ancestor's, which is then the tighter budget.
          // A kernel that is built without quotas has no such file, and cgroups let nobody create one.
          if (!hasCode(error, 'EINVAL', 'EACCES')) throw error;
        }
      }
    }
  }

  setFrozen(frozen: boolean): void {
    for (const folder of this.folders) setFrozen(folder, frozen);
  }

  /** The command that runs `command` in this cgroup. */
  enter(command: readonly string[]): string[] {
    const files = this.#places.map(([{ version }, folder]) => join(folder, version === 1 ? 'tasks' : 'cgroup.procs'));
    const script = 'while [ "$1" != -- ]; do echo 0 >"$1" || exit; shift; done; shift; exec "$@"';
    return ['sh', '-c', script, 'sh', ...files, '--', ...command];
  }
}
