import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Node } from '#api/types';
import { defaultSpec } from '#lab/cluster/spec';
import { ensureImages } from '#lab/images/builtin';
import type { Keyring } from '#lab/pki/keyring';
import { writeHostFiles } from '#lab/pki/provision';
import { processCommands } from '#lab/plan/commands';
import { planHost } from '#lab/plan/plan';
import { CNI_CONFIG_FOLDER } from '#lab/plan/processes/containerd';
import { type Host, STANDARD_PORTS } from '#lab/plan/site';
import { ensurePrograms } from '#lab/programs/ensure';
import { until } from '../../support/until.ts';
import type { Client } from '../client/client.ts';
import type { Processes } from './processes.ts';

/** The kubelet sets these for the whole machine when it starts, so it is shown files that hold what it wants. */
const KERNEL_STAND_INS = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
};

const standIns = Object.entries(KERNEL_STAND_INS).map(
  ([name, value], index) =>
    `echo ${value} >/run/setting-${index}; mount --bind /run/setting-${index} /proc/sys/${name}`,
);

/** The kubelet refuses a loopback address. This one exists only in the benchmark's own network. */
const NODE_ADDRESS = '192.0.2.1';

const NODE_SCRIPT = `set -e
cd "$1"; shift
for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs $folder; done
${standIns.join('\n')}
mount --make-rshared /
ip address replace ${NODE_ADDRESS}/32 dev lo
containerd --config config/containerd.toml &
for image in "$@"; do until ctr --namespace k8s.io images import "$image"; do sleep 0.2; done; done
kubelet --config kubelet.json --kubeconfig "$KUBECONFIG" --root-dir "$PWD/kubelet" --hostname-override node-1 --node-ip ${NODE_ADDRESS} &
wait`;

const podNetwork = {
  cniVersion: '1.0.0',
  name: 'pods',
  plugins: [{ type: 'bridge', bridge: 'pods', isGateway: true, ipam: { type: 'host-local', subnet: '10.244.0.0/24' } }],
};

const kubeletConfig = (rateLimit: number): object => ({
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  address: NODE_ADDRESS,
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  kubeAPIQPS: rateLimit,
  kubeAPIBurst: rateLimit,
  // The rest lets it run as a guest on the machine.
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  evictionHard: { 'memory.available': '1Mi' },
  imageGCHighThresholdPercent: 100,
  failSwapOn: false,
  oomScoreAdj: 0,
  makeIPTablesUtilChains: false,
  resolvConf: '',
  volumePluginDir: '/run/volume-plugins',
  featureGates: { KubeletInUserNamespace: true },
});

export interface NodeOptions {
  readonly processes: Processes;
  readonly client: Client;
  readonly kubeconfig: string;
  readonly keyring: Keyring;
  readonly dir: string;
  readonly rateLimit: number;
}

async function configureContainerd(home: string, keyring: Keyring): Promise<void> {
  const { cniDir } = await ensurePrograms(['cni-plugins'], console.error);
  const place = { address: '127.0.0.1', dialName: 'localhost', home, ports: STANDARD_PORTS };
  const host: Host = { name: 'node-1', processes: ['containerd'], nodes: [], ...place };
  const site = { spec: defaultSpec, hosts: [host], commands: processCommands('', ''), cniFolder: cniDir };
  writeHostFiles(planHost(host, site).files, keyring, home, Date.now());
}

/** Upstream's kubelet, on the containerd, configuration and plugins that a lab's node has. */
export async function startUpstreamNode(options: NodeOptions): Promise<void> {
  const { processes, client, kubeconfig, keyring, dir, rateLimit } = options;
  await configureContainerd(dir, keyring);
  mkdirSync(join(dir, CNI_CONFIG_FOLDER));
  writeFileSync(join(dir, CNI_CONFIG_FOLDER, 'pods.conflist'), JSON.stringify(podNetwork));
  writeFileSync(join(dir, 'kubelet.json'), JSON.stringify(kubeletConfig(rateLimit)));
  const enclosed = ['unshare', '--mount', '--pid', '--fork', '--mount-proc', '--kill-child'];
  const script = ['sh', '-c', NODE_SCRIPT, 'node', dir, ...(await ensureImages(console.error))];
  processes.start('node', {}, [...enclosed, 'env', `KUBECONFIG=${kubeconfig}`, ...script]);
  const takesPods = ({ spec, status }: Node): boolean =>
    !spec?.taints?.length && !!status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
  await until("upstream's node", async () => (await client.list<Node>('/api/v1/nodes')).some(takesPods), 60_000);
}
