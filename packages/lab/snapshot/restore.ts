// `snapshot restore` leaves the snapshot in the cluster's folder, and the next start does the work. The file goes only
// once the cluster is up, so a restore that a power cut interrupts is simply done again.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '#process/errors';
import { poll } from '../host/poll.ts';
import { replaceKeyring } from '../pki/keyring.ts';
import { Lab, type LabOptions } from '../supervisor/lab.ts';
import { etcdAddresses } from '../supervisor/status.ts';
import { EtcdGateway } from './etcd-gateway.ts';
import { checkSnapshot, readPairs } from './file.ts';

const ETCD_LIMIT_MS = 60_000;

/** Gives the cluster the snapshot's keys and a new etcd with its content. Nothing else runs meanwhile. */
export async function restoreSnapshot(options: LabOptions): Promise<void> {
  const { folder, spec, clock, signal } = options;
  replaceKeyring(folder.pki, (await checkSnapshot(folder.pendingSnapshot)).keys);
  const without = ['nats', 'apiserver', 'scheduler', 'controller-manager'] as const;
  const lab = new Lab({ ...options, spec: { ...spec, nodes: [], without } });
  try {
    for (const host of lab.hosts) {
      await rm(join(folder.host(host.name), 'etcd'), { recursive: true, force: true });
      await lab.boot(host);
    }
    const deadlineMs = clock.monotonicMs() + ETCD_LIMIT_MS;
    let etcd: EtcdGateway | undefined;
    await poll(clock, signal, async () => {
      if (clock.monotonicMs() > deadlineMs) throw new UserError(`etcd did not start. Its log is in ${folder.hosts}`);
      etcd = await EtcdGateway.find(etcdAddresses(lab.site), lab.keyring, clock.nowMs());
      return etcd !== undefined;
    });
    await etcd?.putAll(readPairs(folder.pendingSnapshot));
  } finally {
    await Promise.all(lab.hosts.map((host) => host.powerOff()));
  }
}
