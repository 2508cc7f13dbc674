// `npm run bench`: gets the programs while there is a network, then measures where there is none.
import { spawnSync } from 'node:child_process';
import { catalog, NODE_PROGRAMS } from '#lab/programs/catalog';
import { ensurePrograms } from '#lab/programs/ensure';
import { testPrograms } from '../support/programs.ts';
import { runInSandbox } from '../support/sandbox.ts';
import { runScript } from '../support/script.ts';
import { parseOptions, usage } from './options.ts';

/** Upstream needs 3.5. It goes first on PATH, where the lab finds it too, so both sides run the same build. */
const etcd = { ...catalog.etcd, version: { ...catalog.etcd.version, oldest: '3.5' } };

async function main(args: string[]): Promise<number> {
  if (parseOptions(args).help) {
    console.log(usage);
    return 0;
  }
  const isRoot = process.getuid?.() === 0;
  const forNodes = [...NODE_PROGRAMS, 'busybox', 'catatonit', testPrograms.haproxy, testPrograms.wrk] as const;
  const tools = ['kubectl', testPrograms.helm] as const;
  const wanted = [etcd, 'nats-server', testPrograms.upstream, ...tools, ...(isRoot ? forNodes : [])] as const;
  const env = { ...process.env, ...(await ensurePrograms(wanted, console.error)).env };
  const measure = ['integration/bench/measure.ts', ...args];
  if (isRoot) return runInSandbox(['tsx', ...measure], env);
  return spawnSync('tsx', measure, { stdio: 'inherit', env }).status ?? 1;
}

await runScript(main);
