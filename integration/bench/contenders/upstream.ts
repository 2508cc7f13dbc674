// Upstream's control plane, set up to be as fast as it can: no client rate limits, no leader election, no TLS to
// etcd, and keys that are made before the clock starts.
import { type Contender, DEFAULT_ACCOUNT, untilAnswers } from './contender.ts';
import { Processes } from './processes.ts';
import { startUpstreamApiserver } from './upstream-apiserver.ts';
import { startUpstreamNode } from './upstream-node.ts';

const UNLIMITED = 10_000;

export const upstream: Contender = {
  async start(dir, nodes) {
    const processes = new Processes(dir);
    const { apiserver, client, kubeconfig, keyring, authority, startedMs } = await startUpstreamApiserver(
      dir,
      processes,
    );
    const common = {
      kubeconfig,
      'secure-port': 0,
      'leader-elect': false,
      'kube-api-qps': UNLIMITED,
      'kube-api-burst': UNLIMITED,
    };
    const scheduler = processes.start('kube-scheduler', common);
    const controllers = processes.start('kube-controller-manager', { ...common, 'root-ca-file': authority });
    await untilAnswers(client, DEFAULT_ACCOUNT);
    const startMs = performance.now() - startedMs;

    if (nodes > 1) throw new Error("the benchmark runs at most one of upstream's kubelets");
    if (nodes === 1) await startUpstreamNode({ processes, client, kubeconfig, keyring, dir, rateLimit: UNLIMITED });
    return {
      client,
      startMs,
      controlPlanePids: () => Promise.resolve([apiserver, scheduler, controllers]),
      async stop() {
        client.close();
        await processes.kill();
      },
    };
  },
};
