import { join, resolve } from 'node:path';
import { capture } from '#lab/programs/capture';
import { Client } from '../client/client.ts';
import { type Contender, DEFAULT_ACCOUNT, type Running, untilAnswers } from './contender.ts';

const CONTROL_PLANE = ['apiserver', 'scheduler', 'controller-manager'];
export const PINNACE = resolve('bin/pinnace');

export interface RunningPinnace extends Running {
  readonly dir: string;
  /** Runs `pinnace ARGS` on this cluster. */
  pinnace(...args: string[]): Promise<string>;
}

/** Through the command line, with the settings that a user gets. */
export const pinnace: Contender<RunningPinnace> = {
  async start(dir, nodes, pinnaceArgs = []) {
    const run = (...args: string[]): Promise<string> => capture(PINNACE, ['--dir', dir, ...args], {});
    // Root's benchmark has a network to itself. Another user's shares the machine's ports.
    const withoutRoot = process.getuid?.() === 0 ? [] : ['--runtime', 'simulated', '--port', '0'];
    const startedMs = performance.now();
    await run('up', '--nodes', String(nodes), ...withoutRoot, ...pinnaceArgs);
    const client = new Client(join(dir, 'kubeconfig'));
    await untilAnswers(client, DEFAULT_ACCOUNT);
    return {
      dir,
      client,
      startMs: performance.now() - startedMs,
      pinnace: run,
      async controlPlanePids() {
        const status = JSON.parse(await run('status', '-o', 'json')) as { processes: { name: string; pid: number }[] };
        return status.processes.filter(({ name }) => CONTROL_PLANE.includes(name)).map(({ pid }) => pid);
      },
      async stop() {
        client.close();
        await run('destroy');
      },
    };
  },
};
