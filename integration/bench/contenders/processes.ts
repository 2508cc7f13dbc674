import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { mergeArguments } from '#lab/plan/plan';
import type { Flags } from '#lab/plan/recipe';

/** Programs that run in the background, each with a log in one folder. */
export class Processes {
  readonly #dir: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #children: ChildProcess[] = [];

  constructor(dir: string, env: NodeJS.ProcessEnv = process.env) {
    this.#env = env;
    this.#dir = dir;
  }

  /** Gives the process id. */
  start(name: string, flags: Flags, [program = name, ...args]: readonly string[] = []): number {
    const log = openSync(join(this.#dir, `${name}.log`), 'a');
    const child = spawn(program, [...args, ...mergeArguments(flags, [])], {
      stdio: ['ignore', log, log],
      env: this.#env,
    });
    closeSync(log);
    if (child.pid === undefined) throw new Error(`cannot start ${name}`);
    this.#children.push(child);
    return child.pid;
  }

  async kill(): Promise<void> {
    await Promise.all(this.#children.filter((child) => child.kill('SIGKILL')).map((child) => once(child, 'exit')));
  }
}
