import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { type Backoff, backoffMs } from '#process/backoff';
import type { Cancel, Clock } from '#process/clock';
import { deferred } from '#process/deferred';
import { hasCode } from '#process/errors';
import type { ProcessPlan } from '../plan/plan.ts';
import type { Enclosure } from './enclosure.ts';

const RESTART_BACKOFF: Backoff = { firstMs: 100, maxMs: 5000 };
/** A process that lived this long was healthy, so its next crash starts the back-off afresh. */
const STABLE_AFTER_MS = 10_000;
const STOP_GRACE_MS = 4000;
const KILL_AGAIN_MS = 20;

/** `killed` is a fault, and `stopped` an orderly end. Neither is restarted. */
export const PROCESS_STATES = ['running', 'paused', 'restarting', 'killed', 'stopped'] as const;
export type ProcessState = (typeof PROCESS_STATES)[number];

export interface ProcessOptions {
  readonly plan: ProcessPlan;
  readonly enclosure: Enclosure;
  readonly env: NodeJS.ProcessEnv;
  /** Without one, the process writes where its supervisor does. */
  readonly logFile: string | undefined;
  readonly clock: Clock;
  /** `how` continues the sentence "The process …". */
  readonly onCrash: (how: string) => void;
}

function signalProcess(pid: number | undefined, signal: NodeJS.Signals): void {
  try {
    if (pid !== undefined) process.kill(pid, signal);
  } catch (error) {
    if (!hasCode(error, 'ESRCH')) throw error;
  }
}

/** SIGHUP is the lowest bit in the kernel's mask of the signals that a process catches. */
function catchesHangUp(pid: number | undefined): boolean {
  try {
    return /^SigCgt:\s+\w*[13579bdf]$/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch {
    return false;
  }
}

/** Keeps one process running until it is told otherwise. */
export class SupervisedProcess {
  readonly plan: ProcessPlan;
  readonly logFile: string | undefined;
  readonly #options: ProcessOptions;
  #state: ProcessState = 'stopped';
  #child: ChildProcess | undefined;
  #exited: Promise<void> = Promise.resolve();
  #cancelRestart: Cancel | undefined;
  #crashesInARow = 0;

  constructor(options: ProcessOptions) {
    this.plan = options.plan;
    this.logFile = options.logFile;
    this.#options = options;
  }

  get state(): ProcessState {
    return this.#state;
  }

  get pid(): number | undefined {
    const spawnedPid = this.#child?.pid;
    return spawnedPid === undefined ? undefined : this.#options.enclosure.innerPid(spawnedPid);
  }

  start(): void {
    if (this.#child) return;
    this.#cancelRestart?.();
    const { plan, enclosure, env, logFile, clock } = this.#options;
    const [program = '', ...args] = enclosure.enter(plan.command, plan.name === 'containerd' ? 'runtime' : 'system');
    const output = logFile === undefined ? 'inherit' : openSync(logFile, 'a', 0o600);
    const child = spawn(program, args, { env, stdio: ['ignore', output, output] });
    if (output !== 'inherit') closeSync(output);

    const exited = deferred();
    const startedMs = clock.monotonicMs();
    const ended = (how: string): void => {
      this.#child = undefined;
      exited.resolve();
      if (this.#state === 'running' || this.#state === 'paused') this.#crashed(how, clock.monotonicMs() - startedMs);
    };
    child.once('error', (error) => ended(`could not be started: ${error.message}`));
    child.once('exit', (code, signal) => ended(signal ? `was ended by ${signal}` : `exited with code ${code}`));
    this.#child = child;
    this.#exited = exited.promise;
    this.#state = 'running';
  }

  stop(): Promise<void> {
    return this.#end('stopped', 'SIGTERM', STOP_GRACE_MS);
  }

  kill(): Promise<void> {
    return this.#end('killed', 'SIGKILL', KILL_AGAIN_MS);
  }

  pause(): void {
    if (this.#state !== 'running') return;
    this.signal('SIGSTOP');
    this.#state = 'paused';
  }

  resume(): void {
    if (this.#state !== 'paused') return;
    this.#wake();
    this.#state = 'running';
  }

  /** A process that is too new to catch the signal would die of it, and has yet to read its files anyway. */
  reload(): void {
    if (catchesHangUp(this.pid)) this.signal('SIGHUP');
  }

  signal(signal: NodeJS.Signals): void {
    signalProcess(this.pid, signal);
  }

  /** The program that entered the enclosure stops when its child does, and must run to collect the child's exit. */
  #wake(): void {
    this.signal('SIGCONT');
    signalProcess(this.#child?.pid, 'SIGCONT');
  }

  async #end(state: ProcessState, signal: NodeJS.Signals, graceMs: number): Promise<void> {
    const { clock } = this.#options;
    this.#cancelRestart?.();
    this.#state = state;
    let cancelInsisting: Cancel | undefined;
    // One signal is not enough: the process may ignore it, or may be so new that it has no pid yet.
    const insist = (next: NodeJS.Signals, waitMs: number): void => {
      this.signal(next);
      this.#wake();
      cancelInsisting = clock.after(waitMs, () => insist('SIGKILL', KILL_AGAIN_MS));
    };
    insist(signal, graceMs);
    await this.#exited;
    cancelInsisting?.();
  }

  #crashed(how: string, livedMs: number): void {
    this.#crashesInARow = livedMs >= STABLE_AFTER_MS ? 1 : this.#crashesInARow + 1;
    this.#state = 'restarting';
    this.#cancelRestart = this.#options.clock.after(backoffMs(RESTART_BACKOFF, this.#crashesInARow), () =>
      this.start(),
    );
    this.#options.onCrash(how);
  }
}
