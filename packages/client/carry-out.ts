import { sameJson } from '#api/equal';
import { ApiError, hasReason } from '#api/errors';
import type { Kind } from '#api/kind';
import { describeObject, keyOf } from '#api/meta';
import type { Timeline } from '#process/timeline/record';
import { type Client, unlessRefused } from './client.ts';
import type { EventRecorder } from './events.ts';
import type { Plan, PlannedEvent, Subject, Write } from './plan.ts';
import type { Attempt } from './runner.ts';

/** A quota that refuses one pod refuses a thousand, so creates start with one and grow while they succeed. */
const BATCH_GROWTH = 4;
const MAX_BATCH = 256;
/** Nobody reads the thousandth "Created pod", and each costs as much as the pod did. */
const MAX_WRITE_EVENTS_PER_PLAN = 10;

export interface Reporters {
  readonly events: EventRecorder;
  readonly timeline: Timeline;
}

/** Resolves to the name of what was written, or to nothing if that object is gone. */
async function send(client: Client, write: Write): Promise<string | undefined> {
  const { kind } = write;
  const nameOnly = true;
  if (write.verb === 'create') return (await client.create(kind, write.object, { nameOnly })).metadata.name;
  const { metadata } = write.object;
  const sent =
    write.verb === 'update'
      ? client.update(kind, write.object, { nameOnly })
      : write.verb === 'patch'
        ? client.patch(kind, metadata, write.patch, { type: 'strategic', subresource: write.subresource, nameOnly })
        : client.delete(kind, metadata, write.options);
  return unlessRefused(
    sent.then(() => metadata.name),
    'NotFound',
  );
}

function* inBatches(writes: readonly Write[]): Generator<Write[]> {
  let size = writes.some(({ verb }) => verb === 'create') ? 1 : MAX_BATCH;
  for (let from = 0; from < writes.length; from += size, size = Math.min(MAX_BATCH, size * BATCH_GROWTH)) {
    yield writes.slice(from, from + size);
  }
}

/** A verdict on the request itself, as opposed to a lost race or an apiserver in trouble. */
const isRefusal = (error: unknown): error is ApiError =>
  error instanceof ApiError && error.code <= 500 && !hasReason(error, 'Conflict', 'AlreadyExists', 'TooManyRequests');

function announce(events: EventRecorder, subject: Subject, { type, reason, message, about }: PlannedEvent): void {
  events[type === 'Normal' ? 'normal' : 'warning'](about ?? subject, reason, message);
}

interface Failure {
  readonly write: Write;
  readonly error: unknown;
}

/** Stops at the first batch in which a create fails. */
async function sendAll(
  { events, timeline }: Reporters,
  client: Client,
  subject: Subject,
  writes: readonly Write[],
): Promise<Failure[]> {
  const failures: Failure[] = [];
  let eventsLeft = MAX_WRITE_EVENTS_PER_PLAN;

  function report({ kind, object, event, happening }: Write, name: string | undefined): void {
    if (name === undefined) return;
    if (event && eventsLeft-- > 0) announce(events, subject, event(name));
    if (!happening) return;
    const { object: about = `${kind.kind}/${keyOf({ namespace: object.metadata.namespace, name })}` } = happening;
    const cause = describeObject(subject);
    timeline.record({ object: about, cause: cause === about ? undefined : cause, ...happening });
  }

  for (const batch of inBatches(writes)) {
    const sent = batch.map((write) =>
      send(client, write).then(
        (name) => report(write, name),
        (error: unknown) => void failures.push({ write, error }),
      ),
    );
    await Promise.all(sent);
    if (failures.some(({ write }) => write.verb === 'create')) break;
  }
  return failures;
}

/** The one place where plans meet the API. It throws if a write failed, so that the runner has it planned again. */
export async function carryOut<T extends Subject>(
  reporters: Reporters,
  { client, wakeAt }: Attempt,
  kind: Kind<T>,
  subject: T,
  plan: Plan<T>,
): Promise<void> {
  const { writes = [], events = [], wakeAtMs = Infinity } = plan;
  const { uid, resourceVersion } = subject.metadata;
  // When the subject has changed, that change is on its way here and brings a new plan.
  if (plan.onlyIfCurrent && (await client.find(kind, subject.metadata))?.metadata.resourceVersion !== resourceVersion) {
    return;
  }
  const failures = await sendAll(reporters, client, subject, writes);
  const refusal = failures.map(({ write, error }) => write.verb === 'create' && error).find(isRefusal);
  // The subject is about to be deleted with its namespace, so there is nothing to report or to try again.
  if (refusal?.details?.causes?.some(({ reason }) => reason === 'NamespaceTerminating')) return;
  if (refusal) reporters.events.warning(subject, 'FailedCreate', `Error creating: ${refusal.message}`);

  const status = refusal && plan.statusIfRefused ? plan.statusIfRefused(refusal.message) : plan.status;
  const subjectWasWritten = writes.some(({ object }) => object.metadata.uid === uid);
  if (status !== undefined && !subjectWasWritten && !sameJson(status, subject.status)) {
    await client.updateStatus(kind, subject, status);
  }
  if (failures[0]) throw failures[0].error;
  for (const event of events) announce(reporters.events, subject, event);
  wakeAt(wakeAtMs);
}
