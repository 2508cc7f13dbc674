// A lab's one long-lived process. It holds the folder's lock, and every host dies with it.
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { deferred } from '#process/deferred';
import { messageOf, UserError } from '#process/errors';
import type { ClusterSpec } from '../cluster/spec.ts';
import { Turns } from '../host/turns.ts';
import type { Progress } from '../programs/program.ts';
import type { Lab } from './lab.ts';
import { openLab, type Surroundings } from './open-lab.ts';
import { pidFile, type StartReport, type Verbs } from './protocol.ts';
import { bootUntilReady } from './readiness.ts';
import { keepCertificatesFresh } from './renewal.ts';
import { serveVerbs } from './server.ts';
import { openTimeline } from './timeline.ts';
import { keepEntrancesOpen } from './entrances.ts';
import { keepLogsShort } from './logs.ts';
import { labVerbs } from './verbs.ts';

async function start(lab: Lab, progress: Progress): Promise<void> {
  const { folder, spec, log, signal } = lab.options;
  progress(`Starting ${lab.hosts.map(({ name }) => name).join(', ')}`);
  keepCertificatesFresh(lab);
  await keepEntrancesOpen(lab);
  const booted = bootUntilReady(lab, lab.hosts, progress);
  // Nothing depends on the timeline, so nothing waits for it.
  openTimeline(lab).catch((error: unknown) => signal.aborted || log.warn(`no timeline: ${messageOf(error)}`));
  await booted;
  // Only now, so that flags which break the cluster are not remembered.
  folder.update({ spec });
  rmSync(folder.pendingSnapshot, { force: true });
  keepLogsShort(lab);
}

/** Runs a lab until it is told to stop or `surroundings.signal` aborts. */
export async function supervise(
  spec: ClusterSpec,
  surroundings: Surroundings,
  report: (report: StartReport) => void,
): Promise<void> {
  const { folder, log } = surroundings;
  const stopping = new AbortController();
  const signal = AbortSignal.any([stopping.signal, surroundings.signal]);
  const progress: Progress = (message) => report({ progress: message });
  const turns = new Turns();
  const started = deferred<Omit<Verbs, 'stop'>>();
  let isGraceful = false;
  let lab: Lab | undefined;

  writeFileSync(pidFile(folder), `${process.pid}\n`);
  await serveVerbs(folder, started.promise, async ({ gracefully }) => {
    isGraceful &&= gracefully;
    stopping.abort(new UserError('the cluster was stopped while it was starting'));
  });
  try {
    lab = await openLab(spec, { ...surroundings, signal }, progress);
    await start(lab, progress);
    const hub = spec.machine && (await (await import('../machines/link.ts')).linkMachines(lab, spec.machine, turns));
    signal.throwIfAborted();
    isGraceful = true;
    started.resolve(labVerbs(lab, hub, turns));
    report({ result: true });
    await once(signal, 'abort');
  } catch (error) {
    log.error(error);
    report({ error: messageOf(error) });
  }
  stopping.abort();
  await turns.take(async () => {
    await lab?.stop(isGraceful);
    await lab?.options.ground.close();
  });
}
