import { join, resolve } from 'node:path';
import { ClusterFolder } from '#lab/cluster/folder';
import { capture } from '#lab/programs/capture';
import { ask } from '#lab/supervisor/client';
import type { Fault, Status } from '#lab/supervisor/protocol';
import { Client } from '../client/client.ts';
import { type Contender, DEFAULT_ACCOUNT, type Running, untilAnswers } from './contender.ts';

const CONTROL_PLANE = ['apiserver', 'scheduler', 'controller-manager'];
export const PINNACE = resolve('bin/pinnace');

export interface RunningPinnace extends Running {
  readonly dir: string;
  /** Runs `pinnace ARGS` on this cluster. */
  pinnace(...args: string[]): Promise<string>;
  /** `pinnace chaos`, without the time that the command takes to start. */
  chaos(fault: Fault): Promise<string>;
  status(): Promise<Status>;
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
    const folder = new ClusterFolder(dir);
    const status = (): Promise<Status> => ask(folder, 'status', {});
    return {
      dir,
      client,
      startMs: performance.now() - startedMs,
      pinnace: run,
      chaos: (fault) => ask(folder, 'chaos', fault),
      status,
      async controlPlanePids() {
        return (await status()).processes.flatMap(({ name, pid }) => (pid && CONTROL_PLANE.includes(name) ? pid : []));
      },
      async stop() {
        client.close();
        await run('destroy');
      },
    };
  },
};
