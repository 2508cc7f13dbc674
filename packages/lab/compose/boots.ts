// How the lab knows, without asking Docker, that a node is off. Each boot of a node locks a file in a volume that the
// lab sees too. The lock is held by process 1 of the boot's PID namespace and by its child, so the kernel frees it only
// once it is killing all of that namespace. A frozen or cut-off container keeps its lock.
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { conditionHolds } from '#api/conditions';
import type { Node } from '#api/types';
import { repeat } from '../host/poll.ts';
import type { RuledHost } from '../host/ruled-host.ts';
import { run } from '../host/run.ts';
import { shellWord } from '../host/shell.ts';
import { tellPowerOff } from '../supervisor/cloud-provider.ts';
import type { Fleet } from '../supervisor/fleet.ts';

const BOOTS_FOLDER = '/boots';
const CHECK_INTERVAL_MS = 500;
/** A worker that is back within this time, as after `restart`, keeps its Node and what the user has put on it. */
const WORKER_GRACE_MS = 10_000;

export const WORKER_PREFIX = 'worker-';

/** Shell commands. The file gets its name only when it is locked. */
export function holdBootLock(node: string, bootId: string): string {
  const draft = shellWord(join(BOOTS_FOLDER, `.${node}`));
  return `exec 9>${draft}\nflock 9\nmv ${draft} ${shellWord(join(BOOTS_FOLDER, `${node}.${bootId}`))}`;
}

/** Tells the cluster of boots that have ended, and deletes the Nodes of workers that are gone. */
export function keepWatchingBoots(fleet: Fleet, env: NodeJS.ProcessEnv): void {
  const { api, clock } = fleet;
  const toldAtMs = new Map<string, number>();
  const hostNamed = (name: string): RuledHost | undefined =>
    fleet.hosts().find((host) => host.name === name && host.power !== 'unreachable');
  const hasEnded = (file: string): Promise<boolean> =>
    run(['flock', '--nonblock', join(BOOTS_FOLDER, file), 'true'], env).then(
      () => true,
      () => false,
    );

  /** Says whether nothing is left to do about a boot that has ended. */
  async function settle(file: string, name: string, bootId: string): Promise<boolean> {
    const path = `/api/v1/nodes/${name}`;
    const { code, body } = await api.send('GET', path);
    if (code !== 200) return code === 404;
    const { metadata, status } = JSON.parse(body) as Node;
    if (status.nodeInfo?.bootID !== bootId) return true;
    // After `down` and `up` every boot has ended, and a node that is back in time is to keep its pods.
    if (conditionHolds(status.conditions, 'Ready')) return false;
    if (!toldAtMs.has(file) && (await tellPowerOff(api, name, bootId))) toldAtMs.set(file, clock.monotonicMs());
    const offMs = clock.monotonicMs() - (toldAtMs.get(file) ?? Infinity);
    if (!name.startsWith(WORKER_PREFIX)) return offMs >= 0;
    if (offMs < WORKER_GRACE_MS || hostNamed(name)) return false;
    const deletion = await api.send('DELETE', path, { preconditions: { resourceVersion: metadata.resourceVersion } });
    if (deletion.code !== 200) return false;
    fleet.timeline.record({ what: 'node-removed', object: `Node/${name}`, message: `${name}'s container is gone` });
    return true;
  }

  void repeat(fleet, CHECK_INTERVAL_MS, async () => {
    for (const file of await readdir(BOOTS_FOLDER)) {
      const [, name, bootId] = /^([a-z0-9-]+)\.([0-9a-f-]+)$/.exec(file) ?? [];
      // What an agent does to its own host, `chaos` reports.
      if (!name || !bootId || hostNamed(name)?.bootId === bootId) continue;
      if (!(await hasEnded(file)) || !(await settle(file, name, bootId))) continue;
      toldAtMs.delete(file);
      await rm(join(BOOTS_FOLDER, file));
    }
  });
}
