// What a supervisor does by itself for as long as the lab runs.
import { sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import { trimLog } from '../host/log-file.ts';
import type { LabHost } from './lab-host.ts';
import type { Lab } from './lab.ts';
import { supervisorLog } from './protocol.ts';
import { answersReady } from './readiness.ts';

const TRIM_INTERVAL_MS = 10_000;
const API_CHECK_INTERVAL_MS = 200;
const API_CHECK_LIMIT_MS = 500;

async function repeat(lab: Lab, intervalMs: number, action: () => Promise<void>): Promise<void> {
  const { clock, log, signal } = lab.options;
  for (;;) {
    await sleep(clock, intervalMs, signal);
    if (signal.aborted) return;
    await action().catch((error: unknown) => log.warn(messageOf(error)));
  }
}

export function keepLogsShort(lab: Lab): void {
  void repeat(lab, TRIM_INTERVAL_MS, async () => {
    await trimLog(supervisorLog(lab.options.folder));
    for (const { logFile } of lab.hosts.flatMap(({ agent }) => agent?.processes ?? [])) {
      if (logFile) await trimLog(logFile);
    }
  });
}

async function servesApi({ agent }: LabHost): Promise<boolean> {
  const address = agent?.process('apiserver')?.plan.healthAddress;
  return address !== undefined && answersReady(address, API_CHECK_LIMIT_MS);
}

/** Points the published port at an apiserver, and at another when that one fails, as a load balancer would. */
export async function keepApiPublished(lab: Lab): Promise<void> {
  const { ground, log } = lab.options;
  const [first, ...others] = lab.hosts.filter(({ host }) => host.processes.includes('apiserver'));
  if (!first) return;
  let published = first;
  await ground.publishApi(published.host);
  if (others.length === 0) return;

  void repeat(lab, API_CHECK_INTERVAL_MS, async () => {
    if (await servesApi(published)) return;
    const candidates = [first, ...others].filter((host) => host !== published);
    const verdicts = await Promise.all(candidates.map(servesApi));
    const next = candidates[verdicts.indexOf(true)];
    if (!next) return;
    await ground.publishApi(next.host);
    published = next;
    log.info(`the published API port leads to ${next.name}`);
  });
}
