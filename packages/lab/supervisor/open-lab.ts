import { existsSync } from 'node:fs';
import type { Clock } from '#process/clock';
import type { Logger } from '#process/log';
import type { ClusterFolder } from '../cluster/folder.ts';
import type { ClusterSpec, Runtime } from '../cluster/spec.ts';
import { openLoopbackGround } from '../ground/loopback.ts';
import { openMachineGround } from '../ground/machine.ts';
import { clearNamespaceGround, openNamespaceGround } from '../ground/namespaces/ground.ts';
import { ensureImages } from '../images/builtin.ts';
import { processCommands } from '../plan/commands.ts';
import { CONTROL_PLANE_PROGRAMS, NODE_PROGRAMS, type ProgramName } from '../programs/catalog.ts';
import { ensurePrograms } from '../programs/ensure.ts';
import type { Progress } from '../programs/program.ts';
import { Lab } from './lab.ts';

export interface Surroundings {
  readonly folder: ClusterFolder;
  readonly nodePath: string;
  readonly bundleFolder: string;
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

export const programsFor = (runtime: Runtime): ProgramName[] => [
  ...CONTROL_PLANE_PROGRAMS,
  ...(runtime === 'containerd' ? NODE_PROGRAMS : []),
];

/** Gets the programs and prepares the ground. No host is running yet. */
export async function openLab(spec: ClusterSpec, surroundings: Surroundings, progress: Progress): Promise<Lab> {
  const { folder, nodePath, bundleFolder, clock, log, signal } = surroundings;
  const programs = await ensurePrograms(programsFor(spec.runtime), progress, surroundings.env);
  const env = { ...surroundings.env, ...programs.env };
  const isReal = spec.runtime === 'containerd';
  const tools = { commands: processCommands(nodePath, bundleFolder), cniFolder: isReal ? programs.cniDir : '' };
  const builtinImages = isReal ? await ensureImages(progress, surroundings.env) : [];
  try {
    const ground = await (spec.machine
      ? openMachineGround(folder, spec, spec.machine, env, clock)
      : isReal
        ? openNamespaceGround(folder, spec, env, clock)
        : openLoopbackGround(folder, spec));
    const options = { folder, spec, ground, tools, builtinImages, env, clock, log, signal };
    if (!existsSync(folder.pendingSnapshot)) return new Lab(options);
    progress('Restoring the snapshot');
    await (await import('../snapshot/restore.ts')).restoreSnapshot(options);
    return new Lab({ ...options, restoredAtSeconds: Math.ceil(clock.nowMs() / 1000) });
  } catch (error) {
    await clearNamespaceGround(folder, env, clock);
    throw error;
  }
}
