import { mkdtempSync, rmSync } from 'node:fs';
import { Agent } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readKubeconfig } from '#client/kubeconfig';
import { mergeArguments } from '#lab/plan/plan';
import type { Flags } from '#lab/plan/recipe';
import { ensurePrograms } from '#lab/programs/ensure';
import { Processes } from '../../bench/contenders/processes.ts';
import { startUpstreamApiserver } from '../../bench/contenders/upstream-apiserver.ts';
import { type Cluster, requester, startCluster } from '../../support/cluster.ts';
import { testPrograms } from '../../support/programs.ts';

export type Send = Cluster['request'];

/** Two apiservers with no controllers, so that objects change only when a test changes them. */
export interface Pair {
  readonly pinnace: Send;
  readonly upstream: Send;
  /** The same two, for a caller with no certificate. */
  readonly strangers: Pick<Pair, 'pinnace' | 'upstream'>;
  readonly stop: () => Promise<void>;
}

/** Both apiservers get `flags`. */
export async function startPair(flags: Flags = {}): Promise<Pair> {
  const { env } = await ensurePrograms([testPrograms.upstream, 'etcd'], console.error);
  const dir = mkdtempSync(join(tmpdir(), 'pinnace-upstream-'));
  const processes = new Processes(dir, { ...process.env, ...env });
  const args = [
    '--timing',
    'upstream',
    '--without',
    'scheduler,controller-manager,kube-proxy,nats',
    ...mergeArguments(flags, []).map((flag) => `--apiserver-arg=${flag}`),
  ];
  // Upstream first tries a write on what its cache has. If that is stale, it tries again but keeps the first try's warnings.
  const uncached = { ...flags, 'watch-cache': false };
  const [ours, theirs] = [startCluster({ args }), startUpstreamApiserver(dir, processes, uncached)];
  const stop = async (): Promise<void> => {
    const [cluster] = await Promise.allSettled([ours, theirs]);
    await processes.kill();
    rmSync(dir, { recursive: true, force: true });
    if (cluster.status === 'fulfilled') await cluster.value.destroy();
  };
  try {
    const [cluster, { kubeconfig }] = await Promise.all([ours, theirs]);
    const { server, ca, cert, key } = readKubeconfig(kubeconfig);
    return {
      pinnace: cluster.request,
      upstream: requester(server, new Agent({ ca, cert, key, keepAlive: true })),
      strangers: {
        pinnace: requester(cluster.url, new Agent({ ca: readKubeconfig(cluster.kubeconfig).ca })),
        upstream: requester(server, new Agent({ ca })),
      },
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
