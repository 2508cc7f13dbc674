// Links the supervisors of several machines. That of `init` rules the nodes, and those that joined are its agents.
import { hubOfNode } from '../agents/hub-client.ts';
import { Hub } from '../agents/hub.ts';
import { HUB_IDENTITY } from '../agents/protocol.ts';
import { serveHub } from '../agents/serve-hub.ts';
import { loadedImages } from '../cluster/loaded-images.ts';
import type { MachineSpec } from '../cluster/spec.ts';
import type { Turns } from '../host/turns.ts';
import { issue } from '../pki/certificates.ts';
import { JOINED_WRITER } from '../plan/processes/nats.ts';
import type { Lab } from '../supervisor/lab.ts';
import { localHostsOf } from '../supervisor/local-host.ts';
import { keepAdmittingNodes } from './admission.ts';

async function openHub(lab: Lab, address: string): Promise<Hub> {
  const { folder, clock, log, signal } = lab.options;
  const { cluster, nats } = lab.keyring.authorities;
  const hub = new Hub({
    local: () => localHostsOf(lab),
    expected: [],
    advice: 'Run `pinnace up` on its machine',
    credentials() {
      const { certificate, key } = issue(cluster, HUB_IDENTITY, clock.nowMs(), lab.spec.certificateLifeMs);
      return { ca: cluster.certificate, cert: certificate, key };
    },
    timelineKey: () => ({ authority: nats.certificate, ...issue(nats, JOINED_WRITER, clock.nowMs()) }),
    images: () => loadedImages(folder),
    clock,
  });
  await hub.listen(address);
  keepAdmittingNodes({
    get api() {
      return lab.api;
    },
    hub,
    clock,
    log,
    signal,
  });
  return hub;
}

/** Gives the hub, on the machine that has it. */
export async function linkMachines(lab: Lab, { address, server }: MachineSpec, turns: Turns): Promise<Hub | undefined> {
  if (!server) return openHub(lab, address);
  const { folder, env, clock, log, signal } = lab.options;
  for (const host of localHostsOf(lab)) {
    const hub = hubOfNode(server, folder.host(host.name), signal);
    void serveHub({ host, hub, imageFolder: folder.images, turns, env, clock, log, signal });
  }
  return undefined;
}
