import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { hasReason } from '#api/errors';
import { Lease } from '#api/kinds';
import { LEADER_NAMESPACE, termOf } from '#api/term';
import { toMicroTime } from '#api/time';
import type { LeaseSpec } from '#api/types';
import { sleep } from '#process/clock';
import { messageOf } from '#process/errors';
import { flag, type FlagValues } from '#process/flags';
import type { ProcessContext } from '#process/run';
import { untilTickMs } from '#process/tick';
import type { Client } from './client.ts';

export const leaderElectionFlags = {
  'leader-elect': flag.boolean(true, 'Work only while holding a Lease, so that several copies can run'),
  'leader-elect-lease-duration': flag.duration('2s', 'How long a silent leader keeps its Lease'),
};

/** One unbroken time as leader. */
export interface Leadership {
  /** Its writes commit only while the term lasts, so a deposed leader does no harm before it notices. */
  readonly client: Client;
  /** Aborts when the term ends. Everything that the leader started must stop with it. */
  readonly signal: AbortSignal;
}

const RENEWALS_PER_LEASE = 4;
/** However long the lease, one who does not lead tries this often. */
const CANDIDATE_STEP_MS = 250;
/**
 * It looks this long after the tick on which the leader renews. A last renewal that it has missed when the leader's host
 * is lost would start the Lease anew once etcd answers again.
 */
const CANDIDATE_LAG_MS = 20;

/**
 * Calls `lead` each time that this process becomes the leader of `name`. It builds its state afresh, from reads made
 * after the election, so it sees all that its predecessor wrote.
 */
export function whileLeading(
  name: string,
  flags: FlagValues<typeof leaderElectionFlags>,
  context: ProcessContext,
  client: Client,
  lead: (leadership: Leadership) => void,
): void {
  if (!flags['leader-elect']) return lead({ client, signal: context.signal });
  const candidate = new Candidate(name, flags['leader-elect-lease-duration'], context, client, lead);
  const campaign = candidate.campaign();
  context.onShutdown(() => campaign);
}

class Candidate {
  readonly #ref: { namespace: string; name: string };
  readonly #leaseMs: number;
  readonly #context: ProcessContext;
  readonly #client: Client;
  readonly #lead: (leadership: Leadership) => void;
  readonly #identity: string;
  /** The Lease as last seen, and since when it has been so. Another host's clock is never trusted. */
  #seen: { lease: Lease; sinceMs: number } | undefined;
  #hasLed = false;
  #term: { name: string; ending: AbortController } | undefined;

  constructor(
    name: string,
    leaseMs: number,
    context: ProcessContext,
    client: Client,
    lead: (leadership: Leadership) => void,
  ) {
    this.#ref = { namespace: LEADER_NAMESPACE, name };
    this.#leaseMs = leaseMs;
    this.#context = context;
    this.#client = client;
    this.#lead = lead;
    this.#identity = `${context.host}_${randomUUID()}`;
  }

  async campaign(): Promise<void> {
    const { clock, log, signal } = this.#context;
    let current = false;
    while (!signal.aborted) {
      const startedMs = clock.monotonicMs();
      const renewInMs = untilTickMs(clock.nowMs(), this.#stepMs);
      const lookInMs = CANDIDATE_STEP_MS - ((clock.nowMs() - CANDIDATE_LAG_MS) % CANDIDATE_STEP_MS);
      try {
        await this.#step(current);
        current = this.#term !== undefined;
      } catch (error) {
        current = false;
        log[hasReason(error, 'Conflict', 'AlreadyExists') ? 'debug' : 'warn'](`leader election: ${messageOf(error)}`);
      }
      const stepMs = current ? renewInMs : Math.min(this.#stepMs, lookInMs);
      await sleep(clock, startedMs + stepMs - clock.monotonicMs(), signal);
    }
    await this.#resign();
  }

  get #stepMs(): number {
    return this.#leaseMs / RENEWALS_PER_LEASE;
  }

  /** `current` says that the last step wrote the Lease, which saves reading it. */
  async #step(current: boolean): Promise<void> {
    const { clock, host } = this.#context;
    const settings = { timeoutMs: this.#stepMs * 2, unhurried: current };
    if (!current) this.#observe(await this.#client.find(Lease, this.#ref, settings));
    if (!this.#seen) {
      return this.#observe(await this.#client.create(Lease, { metadata: this.#ref, spec: this.#claim() }, settings));
    }
    const { lease, sinceMs } = this.#seen;
    const { holderIdentity, leaseDurationSeconds = 0 } = lease.spec ?? {};
    // A process that was restarted need not wait for its former self. Should that live after all, its term is over.
    const isInherited = !this.#hasLed && holderIdentity?.startsWith(`${host}_`);
    const heldByAnother = holderIdentity && holderIdentity !== this.#identity && !isInherited;
    if (heldByAnother && clock.monotonicMs() - sinceMs < leaseDurationSeconds * 1000) return;
    this.#observe(await this.#client.update(Lease, { ...lease, spec: this.#claim(lease.spec) }, settings));
  }

  #claim(held?: LeaseSpec): LeaseSpec {
    const now = toMicroTime(this.#context.clock.nowMs());
    if (held?.holderIdentity === this.#identity) return { ...held, renewTime: now };
    return {
      holderIdentity: this.#identity,
      leaseDurationSeconds: Math.ceil(this.#leaseMs / 1000),
      acquireTime: now,
      renewTime: now,
      leaseTransitions: held ? (held.leaseTransitions ?? 0) + 1 : 0,
    };
  }

  /** Starts and ends terms. A leader that cannot reach the API keeps its state: its writes are fenced anyway. */
  #observe(lease: Lease | undefined): void {
    const { clock, host, log, timeline } = this.#context;
    if (lease?.metadata.resourceVersion !== this.#seen?.lease.metadata.resourceVersion) {
      this.#seen = lease && { lease, sinceMs: clock.monotonicMs() };
    }
    const term = lease?.spec?.holderIdentity === this.#identity ? termOf(lease) : undefined;
    if (term === this.#term?.name) return;
    this.#term?.ending.abort();
    this.#term = term === undefined ? undefined : { name: term, ending: new AbortController() };
    const message = `${host} ${term ? 'leads' : 'no longer leads'} ${this.#ref.name}`;
    log.info(message);
    timeline.record({ what: term ? 'leader-elected' : 'leader-deposed', message });
    if (!this.#term) return;
    this.#hasLed = true;
    setMaxListeners(0, this.#term.ending.signal);
    this.#lead({ client: this.#client.scoped({ term }), signal: this.#term.ending.signal });
  }

  /** Hands the Lease back, so that a successor need not wait for it to run out. */
  async #resign(): Promise<void> {
    if (!this.#term || !this.#seen) return;
    this.#term.ending.abort();
    const { lease } = this.#seen;
    const released = { ...lease, spec: { ...lease.spec, holderIdentity: '' } };
    await this.#client
      .update(Lease, released, { timeoutMs: this.#stepMs })
      .catch((error: unknown) => this.#context.log.warn(`cannot hand back the Lease: ${messageOf(error)}`));
  }
}
