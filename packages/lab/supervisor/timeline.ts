import { TimelinePublisher } from '#process/timeline/publisher';
import { poll } from '../host/poll.ts';
import { writeHostFiles } from '../pki/provision.ts';
import { HostFiles } from '../plan/files.ts';
import { TIMELINE_KEEPER } from '../plan/processes/nats.ts';
import { LAB_HOST } from '../plan/site.ts';
import type { Lab } from './lab.ts';

/** Has the supervisor record its own doings, and makes the stream that keeps everybody's records. */
export async function openTimeline(lab: Lab): Promise<void> {
  const { folder, clock, log, signal } = lab.options;
  const { address, ports, processes } = lab.host(LAB_HOST).host;
  if (!processes.includes('nats')) return;
  const files = new HostFiles(folder.supervisor);
  const access = {
    servers: [`${address}:${ports.nats}`],
    caFile: files.authority('nats'),
    ...files.keyPair('timeline', 'nats', TIMELINE_KEEPER),
  };
  writeHostFiles(files.planned, lab.keyring, folder.supervisor, clock.nowMs());
  lab.timeline = new TimelinePublisher({ access, host: LAB_HOST, process: 'supervisor', clock, log, signal });
  const { createTimelineStream } = await import('#process/timeline/nats');
  await poll(clock, signal, () =>
    createTimelineStream(access).then(
      () => true,
      () => false,
    ),
  );
}
