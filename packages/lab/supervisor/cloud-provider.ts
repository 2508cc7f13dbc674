// The lab is its nodes' cloud provider: it alone knows for sure that a host is off, and not merely silent.
import { POWERED_OFF_BOOT_ID } from '#api/power';
import { sleep } from '#process/clock';
import type { LabHost } from './lab-host.ts';
import type { Lab } from './lab.ts';

const RETRY_MS = 250;

/** Tells the cluster that the host's last boot has ended. That stays true, so it is safe however late it arrives. */
export function reportPowerOff(lab: Lab, host: LabHost): void {
  const { clock, signal } = lab.options;
  const { bootId } = host;
  const patch = { metadata: { annotations: { [POWERED_OFF_BOOT_ID]: bootId } } };
  const report = async (): Promise<void> => {
    for (const { name } of host.host.nodes) {
      while (!signal.aborted && host.bootId === bootId) {
        const { code } = await lab.api.send('PATCH', `/api/v1/nodes/${name}`, patch);
        if (code === 200 || code === 404) break;
        await sleep(clock, RETRY_MS, signal);
      }
    }
  };
  void report();
}
