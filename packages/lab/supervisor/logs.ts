import { trimLog } from '../host/log-file.ts';
import { repeat } from '../host/poll.ts';
import type { Lab } from './lab.ts';
import { supervisorLog } from './protocol.ts';

const TRIM_INTERVAL_MS = 10_000;

export function keepLogsShort(lab: Lab): void {
  void repeat(lab.options, TRIM_INTERVAL_MS, async () => {
    await trimLog(supervisorLog(lab.options.folder));
    for (const { logFile } of lab.hosts.flatMap(({ agent }) => agent?.processes ?? [])) {
      if (logFile) await trimLog(logFile);
    }
  });
}
