import type { Pod } from '#api/types';
import { readKubeconfig } from '#client/kubeconfig';
import { ClusterFolder } from '#lab/cluster/folder';
import { loadKeyring } from '#lab/pki/keyring';
import { STANDARD_PORTS } from '#lab/plan/site';
import { openAdminApi } from '#lab/scenario/open-api';
import { EtcdGateway } from '#lab/snapshot/etcd-gateway';
import { AdminApi } from '#lab/supervisor/admin-api';
import type { Fault } from '#lab/supervisor/protocol';
import { until } from '../../support/until.ts';
import { pinnace, type RunningPinnace } from '../contenders/pinnace.ts';
import { HOST_FAULTS } from '../host-faults.ts';
import { deployment, DEPLOYMENTS, PODS } from '../objects.ts';
import type { Row, Trial } from '../row.ts';
import { sharedByTwoRows } from '../shared-runs.ts';

const CONTROL_HOSTS = ['control-1', 'control-2', 'control-3'];
/** A request to the lost host gets no answer at all, so it is given up and sent again. */
const ATTEMPT_LIMIT_MS = 500;

interface Recovery {
  readonly writeSeconds: number;
  readonly boundSeconds: number;
}

/** The next loss must not take the quorum from a member that is still on its way back. */
async function untilWhole(cluster: RunningPinnace): Promise<void> {
  const { etcdServers, hosts } = await cluster.status();
  const keyring = loadKeyring(new ClusterFolder(cluster.dir).pki, Date.now());
  for (const member of etcdServers) await until(member, () => EtcdGateway.find([member], keyring, Date.now()));
  const credentials = readKubeconfig(cluster.client.kubeconfigFile);
  for (const { name, address } of hosts.filter((host) => CONTROL_HOSTS.includes(host.name))) {
    const api = new AdminApi(`https://${address}:${STANDARD_PORTS.api}`, credentials);
    await until(`the apiserver of ${name}`, () => api.read('GET', DEPLOYMENTS));
  }
}

/** From the fault until a Deployment is scaled up through the user's kubeconfig, and until its new pod is bound. */
async function recover(cluster: RunningPinnace, fault: Fault, replicas: number): Promise<Recovery> {
  const api = openAdminApi(new ClusterFolder(cluster.dir), ATTEMPT_LIMIT_MS);
  const startedMs = performance.now();
  await cluster.chaos(fault);
  await until('a write', () => api.read('PATCH', `${DEPLOYMENTS}/web`, { spec: { replicas } }));
  const writeSeconds = (performance.now() - startedMs) / 1000;
  await until('the pod to be bound', async () => {
    const { items } = await api.read<{ items: Pod[] }>('GET', PODS);
    return items.filter(({ spec }) => spec.nodeName).length === replicas;
  });
  return { writeSeconds, boundSeconds: (performance.now() - startedMs) / 1000 };
}

/** Each host is lost in turn, so whatever leads etcd, the scheduler or the controllers is lost in both ways. */
const [recoveries, sameRecoveries] = sharedByTwoRows(async ({ startOf, scaled }: Trial) => {
  const cluster = await startOf(pinnace, 1, ['--control-planes', '3']);
  await cluster.client.call('POST', DEPLOYMENTS, deployment('web', 0));
  const faults = Object.values(HOST_FAULTS).flatMap((fault) => CONTROL_HOSTS.map(fault));
  const results: Recovery[] = [];
  for (const fault of faults.slice(0, scaled(faults.length))) {
    await cluster.chaos({ action: 'heal' });
    await untilWhole(cluster);
    results.push(await recover(cluster, fault, results.length + 1));
  }
  return results;
});

const common = { unit: 's', needsRoot: true, peer: 'none' } as const;

export const writesAfterLoss: Row = {
  ...common,
  name: 'writes-after-loss',
  title: 'One of three control planes killed or cut off, to the next write, worst of 6',
  measure: async (trial) => Math.max(...(await recoveries(trial)).map(({ writeSeconds }) => writeSeconds)),
};

export const schedulingAfterLoss: Row = {
  ...common,
  name: 'scheduling-after-loss',
  title: "One of three control planes killed or cut off, to a Deployment's next pod bound, worst of 6",
  measure: async (trial) => Math.max(...(await sameRecoveries(trial)).map(({ boundSeconds }) => boundSeconds)),
};
