// What a supervisor does by itself for as long as the lab runs.
import type { ProcessName } from '../cluster/spec.ts';
import { trimLog } from '../host/log-file.ts';
import { repeat } from '../host/poll.ts';
import type { Host } from '../plan/site.ts';
import type { LabHost } from './lab-host.ts';
import type { Lab } from './lab.ts';
import { supervisorLog } from './protocol.ts';
import { answersReady } from './readiness.ts';

const TRIM_INTERVAL_MS = 10_000;
const API_CHECK_INTERVAL_MS = 200;
const NODE_CHECK_INTERVAL_MS = 500;
/** The lab makes or sees nearly every failure of a node. While it knows of none, it asks at every so many intervals. */
const INTERVALS_PER_CALM_CHECK = 5;
const CHECK_LIMIT_MS = 500;

export function keepLogsShort(lab: Lab): void {
  void repeat(lab.options, TRIM_INTERVAL_MS, async () => {
    await trimLog(supervisorLog(lab.options.folder));
    for (const { logFile } of lab.hosts.flatMap(({ agent }) => agent?.processes ?? [])) {
      if (logFile) await trimLog(logFile);
    }
  });
}

interface Pointer {
  readonly process: ProcessName;
  readonly intervalMs: number;
  readonly intervalsPerCalmCheck: number;
  readonly point: (host: Host) => Promise<void>;
}

/** Keeps a way in pointed at a host whose process is ready, as a load balancer would. It moves only on a failure. */
async function keepPointed(lab: Lab, { process, intervalMs, intervalsPerCalmCheck, point }: Pointer): Promise<void> {
  const candidates = (): LabHost[] => lab.hosts.filter(({ host }) => host.processes.includes(process));
  const serves = async (host: LabHost | undefined): Promise<boolean> => {
    const address = host?.agent?.process(process)?.plan.healthAddress;
    return address !== undefined && answersReady(address, CHECK_LIMIT_MS);
  };
  let [chosen] = candidates();
  if (chosen) await point(chosen.host);

  // Nodes can be added later, and control planes cannot.
  if (process === 'apiserver' && candidates().length < 2) return;
  let intervals = 0;
  void repeat(lab.options, intervalMs, async () => {
    const isCalm = !lab.hasCuts && chosen?.agent?.process(process)?.state === 'running';
    if (isCalm && ++intervals % intervalsPerCalmCheck > 0) return;
    const others = candidates().filter((host) => host !== chosen);
    if (others.length === 0 || (await serves(chosen))) return;
    const next = others[(await Promise.all(others.map(serves))).indexOf(true)];
    if (!next) return;
    await point(next.host);
    chosen = next;
  });
}

/** The API's port on 127.0.0.1, and the machine's route to Services of the type LoadBalancer. */
export async function keepEntrancesOpen(lab: Lab): Promise<void> {
  const { publishApi, routeLoadBalancers } = lab.options.ground;
  await Promise.all([
    keepPointed(lab, {
      process: 'apiserver',
      intervalMs: API_CHECK_INTERVAL_MS,
      intervalsPerCalmCheck: 1,
      point: publishApi,
    }),
    routeLoadBalancers &&
      keepPointed(lab, {
        process: 'kube-proxy',
        intervalMs: NODE_CHECK_INTERVAL_MS,
        intervalsPerCalmCheck: INTERVALS_PER_CALM_CHECK,
        point: routeLoadBalancers,
      }),
  ]);
}
