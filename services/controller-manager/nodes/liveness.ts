import { NODE_RENEWALS_PER_LEASE } from '#api/node-lease';

/** What silence has shown about a node. */
export type Verdict =
  /** Not heard from since this controller started, and not for long enough to mean anything. */
  | 'unproven'
  | 'alive'
  /** Its Lease has run out, but no other node was heard meanwhile to show that the fault is its own. */
  | 'silent'
  /** Its Lease has run out while other nodes were heard. */
  | 'lost'
  /** Every node is silent. The fault is likelier to be here than there, and their pods have nowhere to go. */
  | 'blackout';

/** After a start or a blackout, nodes come back one by one, and the first must not condemn the rest. */
export const FIRST_CONTACT_GRACE_MS = 3000;

interface Watched {
  leaseMs: number;
  verdict: Verdict;
  silentMs: number;
  /** The part of the silence, up to now and unbroken, during which other nodes were heard. */
  witnessedMs: number;
  /** Since when it has been heard: the last `advance`, the last restart of the clocks, or the last blackout. */
  heard: 'just-now' | 'since-restart' | 'since-blackout' | 'never';
}

const allowanceMs = ({ leaseMs, heard }: Watched): number => leaseMs + (heard === 'never' ? FIRST_CONTACT_GRACE_MS : 0);

/** Half a lease, so that nodes which fall silent together, a renewal apart, are no witnesses against each other. */
const isWitness = ({ heard, silentMs, leaseMs }: Watched): boolean =>
  heard === 'since-restart' && silentMs <= leaseMs / 2;

const hasRunOut = (node: Watched): boolean => node.silentMs >= allowanceMs(node);

function judge(node: Watched): Verdict {
  if (node.witnessedMs >= allowanceMs(node)) return 'lost';
  return node.verdict !== 'lost' && hasRunOut(node) ? 'silent' : node.verdict;
}

/** Judges nodes by their silence. It reads no clock: time passes only as `advance` says, and nodes' timestamps never count. */
export class Liveness {
  readonly #nodes = new Map<string, Watched>();
  readonly #onVerdict: (name: string, verdict: Verdict) => void;

  constructor(onVerdict: (name: string, verdict: Verdict) => void) {
    this.#onVerdict = onVerdict;
  }

  verdictOn(name: string): Verdict {
    return this.#nodes.get(name)?.verdict ?? 'unproven';
  }

  /** Starts to watch a node, or changes how long it may be silent. */
  track(name: string, leaseMs: number): void {
    const known = this.#nodes.get(name);
    if (known) known.leaseMs = leaseMs;
    else this.#nodes.set(name, { leaseMs, verdict: 'unproven', silentMs: 0, witnessedMs: 0, heard: 'never' });
  }

  forget(name: string): void {
    this.#nodes.delete(name);
  }

  hear(name: string): void {
    const node = this.#nodes.get(name);
    if (!node) return;
    node.heard = 'just-now';
    node.silentMs = node.witnessedMs = 0;
    this.#pronounce(name, node, 'alive');
  }

  /** Discounts all silence so far, because this side may have been deaf. Verdicts stand. */
  restartClocks(): void {
    for (const node of this.#nodes.values()) {
      node.silentMs = node.witnessedMs = 0;
      if (node.heard !== 'never') node.heard = 'since-blackout';
    }
  }

  /** Whether some node will by then have been silent for longer than it takes between renewals. */
  isAnyOverdue(elapsedMs: number): boolean {
    for (const { heard, silentMs, leaseMs } of this.#nodes.values()) {
      if (heard !== 'just-now' && silentMs + elapsedMs > leaseMs / NODE_RENEWALS_PER_LEASE) return true;
    }
    return false;
  }

  /** Counts time during which a renewal would have been heard. */
  advance(elapsedMs: number): void {
    const nodes = [...this.#nodes.values()];
    const speaking = new Set(nodes.filter(({ heard }) => heard === 'just-now'));
    for (const node of nodes) {
      if (speaking.has(node)) node.heard = 'since-restart';
      else node.silentMs += elapsedMs;
    }
    const witnessed = nodes.some(isWitness);
    const blackout = nodes.every((node) => hasRunOut(node) || node.verdict === 'blackout');
    for (const [name, node] of this.#nodes) {
      node.witnessedMs = witnessed && !speaking.has(node) ? node.witnessedMs + elapsedMs : 0;
      if (blackout) node.heard = 'never';
      this.#pronounce(name, node, blackout ? 'blackout' : judge(node));
    }
  }

  #pronounce(name: string, node: Watched, verdict: Verdict): void {
    if (node.verdict === verdict) return;
    node.verdict = verdict;
    this.#onVerdict(name, verdict);
  }
}
