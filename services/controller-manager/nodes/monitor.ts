import { findCondition } from '#api/conditions';
import { Lease, Node } from '#api/kinds';
import { NODE_LEASE_NAMESPACE } from '#api/node-lease';
import { toMicroTime } from '#api/time';
import { Client, unlessRefused } from '#client/client';
import { sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import type { ControllerContext } from '../controller.ts';
import type { Liveness } from './liveness.ts';

const HEARTBEAT = { namespace: 'kube-system', name: 'node-lifecycle-heartbeat' };
const BEAT_MS = { fast: 250, upstream: 2500 };
/** A beat that is this many intervals late is a gap: the apiserver, etcd, this process or the machine stood still. */
const GAP_INTERVALS = 4;
/** A beat that is later than this shows a busy machine. */
const PROMPT_MS = 30;

/**
 * How much of the time that a beat took counts as nodes' silence, or `undefined` for a gap.
 * On a busy machine kubelets are late too, so the later the beat is, the less it counts.
 */
export function trustedMs(intervalMs: number, tookMs: number): number | undefined {
  const lateMs = tookMs - intervalMs;
  if (lateMs > GAP_INTERVALS * intervalMs) return undefined;
  return lateMs <= PROMPT_MS ? tookMs : Math.max(intervalMs / 2, intervalMs - lateMs);
}

/** The controller itself writes only `Unknown`, so any other news in the condition is the kubelet's. */
function kubeletReported(now: Node, before: Node): boolean {
  const [ready, earlier] = [now, before].map(({ status }) => findCondition(status.conditions, 'Ready'));
  if (!ready || ready.status === 'Unknown') return false;
  return ready.status !== earlier?.status || ready.lastHeartbeatTime !== earlier.lastHeartbeatTime;
}

/** Tells `liveness` which nodes there are, and of each sign of life. What is there at the start is no such sign. */
function listen({ informers, flags }: ControllerContext, liveness: Liveness): void {
  const [nodes, leases] = [informers.of(Node), informers.of(Lease)];
  let listening = false;

  function track(name: string): void {
    const seconds = leases.get({ namespace: NODE_LEASE_NAMESPACE, name })?.spec.leaseDurationSeconds;
    if (nodes.get(name)) liveness.track(name, seconds ? seconds * 1000 : flags['node-monitor-grace-period']);
  }

  nodes.onChange((now, before) => {
    if (before && !now) liveness.forget(before.metadata.name);
    if (now) track(now.metadata.name);
    if (now && before && kubeletReported(now, before)) liveness.hear(now.metadata.name);
  });
  leases.onChange((now, before) => {
    if (now?.metadata.namespace !== NODE_LEASE_NAMESPACE) return;
    track(now.metadata.name);
    if (listening && now.spec.renewTime !== before?.spec.renewTime) liveness.hear(now.metadata.name);
  });
  listening = true;
}

/** Writes a Lease and waits to see it on the watch. Every renewal that committed before it has then been seen too. */
async function beat({ client, clock, informers }: ControllerContext, timeoutMs: number): Promise<void> {
  const spec = { renewTime: toMicroTime(clock.nowMs()) };
  const written =
    (await unlessRefused(client.patch(Lease, HEARTBEAT, { spec }, { timeoutMs }), 'NotFound')) ??
    (await client.create(Lease, { metadata: HEARTBEAT, spec }, { timeoutMs }));
  await informers.showWrite(Lease, Number(written.metadata.resourceVersion));
}

/** Kubelets that were connected to a lost apiserver need time to find another, even if this process was not among them. */
async function noticeLossOf(
  address: string,
  { client: { connection }, flags, clock, signal }: ControllerContext,
  onLoss: () => void,
): Promise<void> {
  const intervalMs = BEAT_MS[flags.timing];
  const client = new Client(connection.onlyTo(address));
  const probe = (): Promise<unknown> => client.find(Lease, HEARTBEAT, { timeoutMs: GAP_INTERVALS * intervalMs });
  let answered = false;
  while (!signal.aborted) {
    const answers = await probe().then(
      () => true,
      () => false,
    );
    if (answered && !answers) onLoss();
    answered = answers;
    await sleep(clock, intervalMs, signal);
  }
  client.close();
}

/** Runs until the term ends. Time passes for `liveness` only while this controller's own heartbeat gets through. */
export async function monitorNodes(context: ControllerContext, liveness: Liveness): Promise<void> {
  const { client, clock, flags, informers, log, signal } = context;
  const intervalMs = BEAT_MS[flags.timing];
  await informers.synced();
  listen(context, liveness);
  const restartClocks = (): void => liveness.restartClocks();
  client.connection.onLoss(restartClocks);
  if (flags.apiservers.length > 1)
    for (const address of flags.apiservers) void noticeLossOf(address, context, restartClocks);

  while (!signal.aborted) {
    const startedMs = clock.monotonicMs();
    await sleep(clock, intervalMs, signal);
    let countedMs: number | undefined;
    try {
      // The silence between two renewals needs no proof, which spares an idle cluster the writes.
      if (liveness.isAnyOverdue(clock.monotonicMs() - startedMs)) await beat(context, 2 * GAP_INTERVALS * intervalMs);
      countedMs = trustedMs(intervalMs, clock.monotonicMs() - startedMs);
    } catch (error) {
      log.debug(`the heartbeat failed, so no node's silence counts: ${messageOf(error)}`);
    }
    if (countedMs === undefined) liveness.restartClocks();
    else liveness.advance(countedMs);
  }
}
