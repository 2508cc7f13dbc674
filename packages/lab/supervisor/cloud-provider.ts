// The lab is its nodes' cloud provider: it alone knows for sure that a host is off, and not merely silent.
import { POWERED_OFF_BOOT_ID } from '#api/power';
import { sleep } from '#process/clock';
import type { RuledHost } from '../host/ruled-host.ts';
import type { AdminApi } from './admin-api.ts';
import type { Fleet } from './fleet.ts';

const RETRY_MS = 250;

/** Tells the cluster that a node's boot has ended. That stays true, so it is safe however late it arrives. */
export async function tellPowerOff(api: AdminApi, node: string, bootId: string | undefined): Promise<boolean> {
  const patch = { metadata: { annotations: { [POWERED_OFF_BOOT_ID]: bootId } } };
  const { code } = await api.send('PATCH', `/api/v1/nodes/${node}`, patch);
  return code === 200 || code === 404;
}

/** Goes on trying in the background, until the host boots again. */
export function reportPowerOff(fleet: Fleet, host: RuledHost): void {
  const { clock, signal } = fleet;
  const { bootId } = host;
  const report = async (): Promise<void> => {
    for (const node of host.nodes) {
      while (!signal.aborted && host.bootId === bootId && !(await tellPowerOff(fleet.api, node, bootId))) {
        await sleep(clock, RETRY_MS, signal);
      }
    }
  };
  void report();
}
