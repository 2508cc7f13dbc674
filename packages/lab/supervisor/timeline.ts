import { UserError } from '#process/errors';
import type { NatsAccess } from '#process/timeline/nats';
import { TimelinePublisher } from '#process/timeline/publisher';
import { poll } from '../host/poll.ts';
import { writeHostFiles } from '../pki/provision.ts';
import { HostFiles } from '../plan/files.ts';
import { TIMELINE_KEEPER } from '../plan/processes/nats.ts';
import { LAB_HOST } from '../plan/site.ts';
import type { Lab } from './lab.ts';

export function keeperAccess(lab: Lab, files: HostFiles): NatsAccess {
  if (lab.spec.without.includes('nats')) throw new UserError('this cluster runs --without nats, so it has no timeline');
  if (lab.spec.machine?.server) throw new UserError('the timeline is read on the machine where `init` was run');
  const { address, ports } = lab.host(LAB_HOST).host;
  const keyPair = files.keyPair('timeline', 'nats', TIMELINE_KEEPER);
  return { servers: [`${address}:${ports.nats}`], caFile: files.authority('nats'), ...keyPair };
}

export function writeKeeperKeys(lab: Lab): NatsAccess {
  const { folder, clock } = lab.options;
  const files = new HostFiles(folder.supervisor);
  const access = keeperAccess(lab, files);
  writeHostFiles(files.planned, lab.keyring, folder.supervisor, clock.nowMs(), lab.spec.certificateLifeMs);
  return access;
}

/** Has the supervisor record its own doings, and makes the stream that keeps everybody's records. */
export async function openTimeline(lab: Lab): Promise<void> {
  const { clock, log, signal } = lab.options;
  if (lab.spec.without.includes('nats') || lab.spec.machine?.server) return;
  const access = writeKeeperKeys(lab);
  lab.timeline = new TimelinePublisher({ access, host: LAB_HOST, process: 'supervisor', clock, log, signal });
  const { createTimelineStream } = await import('#process/timeline/nats');
  await poll(clock, signal, () =>
    createTimelineStream(access).then(
      () => true,
      () => false,
    ),
  );
}
