import { join, resolve } from 'node:path';
import { connect } from '#client/connect';
import { UserError } from '#process/errors';
import { keepHeapSmall } from '#process/engine';
import { type ProcessContext, runProcess } from '#process/run';
import { followIdentityFiles } from '#rpc/identity';
import type { NodeSettings } from './context.ts';
import { kubeletFlags, type KubeletFlags } from './flags.ts';
import { startKubelet } from './kubelet.ts';
import { openLinuxMachine } from './machine/linux.ts';
import type { Machine } from './machine/machine.ts';
import { createSimulatedMachine } from './machine/simulated.ts';

/**
 * How many of a process's simulated nodes are starting at one time. With many more, handshakes outlast the client's
 * patience and are made again, and the first nodes miss their leases.
 */
const CONCURRENT_STARTS = 6;

interface NodeCredentials {
  readonly name: string;
  readonly kubeconfig: string;
  readonly certFile: string;
  readonly keyFile: string;
}

function nodesOf(flags: KubeletFlags, host: string): NodeCredentials[] {
  const required = (
    name: 'kubeconfig' | 'tls-cert-file' | 'tls-private-key-file' | 'simulated-credentials-dir',
  ): string => {
    if (flags[name] === undefined) throw new UserError(`--${name} is required`);
    return flags[name];
  };
  if (flags['simulated-nodes'].length === 0) {
    const name = flags['hostname-override'] ?? host.toLowerCase();
    return [
      {
        name,
        kubeconfig: required('kubeconfig'),
        certFile: required('tls-cert-file'),
        keyFile: required('tls-private-key-file'),
      },
    ];
  }
  if (flags.runtime !== 'simulated') throw new UserError('--simulated-nodes needs --runtime simulated');
  return flags['simulated-nodes'].map((name) => {
    const file = (fileName: string): string => join(required('simulated-credentials-dir'), name, fileName);
    return { name, kubeconfig: file('kubeconfig'), certFile: file('kubelet.crt'), keyFile: file('kubelet.key') };
  });
}

const settingsOf = (name: string, flags: KubeletFlags): NodeSettings => ({
  name,
  ip: flags['node-ip'],
  budget: { cpu: flags['node-cpu'], memory: flags['node-memory'] },
  maxPods: flags['max-pods'],
  clusterDns: flags['cluster-dns'],
  clusterDomain: flags['cluster-domain'],
  cgroupRoot: flags['cgroup-root'],
  rootDir: resolve(flags['root-dir']),
});

async function machineOf(node: NodeSettings, flags: KubeletFlags, context: ProcessContext): Promise<Machine> {
  const bootId = flags['boot-id'];
  if (flags.runtime === 'simulated') return createSimulatedMachine(context.clock, bootId);
  const runtimeEndpoint = flags['container-runtime-endpoint'];
  return openLinuxMachine(
    { node, bootId, runtimeEndpoint, cniConfDir: flags['cni-conf-dir'], resolvConf: flags['resolv-conf'] },
    context,
  );
}

async function startNode(
  { name, kubeconfig, certFile, keyFile }: NodeCredentials,
  flags: KubeletFlags,
  context: ProcessContext,
): Promise<void> {
  const serving = followIdentityFiles(context.reloads, flags['client-ca-file'], certFile, keyFile);
  const client = connect({ ...flags, kubeconfig }, context.clock, context.reloads);
  const node = settingsOf(name, flags);
  await startKubelet({ flags, node, client, serving, machine: await machineOf(node, flags, context) }, context);
}

runProcess({
  name: 'kubelet',
  summary: 'Runs the pods that are bound to one node, and reports on them and on the node',
  flags: kubeletFlags,
  guardsMetrics: true,
  async start(flags, context) {
    if (flags['simulated-nodes'].length <= 1) keepHeapSmall();
    const waiting = nodesOf(flags, context.host).values();
    async function startInTurn(): Promise<void> {
      for (const credentials of waiting) await startNode(credentials, flags, context);
    }
    await Promise.all(Array.from({ length: CONCURRENT_STARTS }, startInTurn));
  },
});
