import type { ProcessName } from '../cluster/spec.ts';
import { HostFiles, type PlannedFile } from './files.ts';
import { apiserver } from './processes/apiserver.ts';
import { containerd } from './processes/containerd.ts';
import { controllerManager } from './processes/controller-manager.ts';
import { dashboard } from './processes/dashboard.ts';
import { etcd } from './processes/etcd.ts';
import { kubeProxy } from './processes/kube-proxy.ts';
import { kubelet } from './processes/kubelet.ts';
import { nats } from './processes/nats.ts';
import { scheduler } from './processes/scheduler.ts';
import type { Flags, Recipe } from './recipe.ts';
import { type Host, hostsRunning, type Site } from './site.ts';

const recipes: Record<ProcessName, Recipe> = {
  nats,
  etcd,
  apiserver,
  scheduler,
  'controller-manager': controllerManager,
  containerd,
  kubelet,
  'kube-proxy': kubeProxy,
  dashboard,
};

export interface ProcessPlan {
  readonly name: ProcessName;
  readonly command: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** Where `/readyz` is served. etcd, NATS and containerd have none: those who need them tell when they are ready. */
  readonly healthAddress: string | undefined;
}

export interface HostPlan {
  readonly name: string;
  readonly processes: readonly ProcessPlan[];
  readonly files: readonly PlannedFile[];
}

/** A flag that the user gives replaces the lab's. Merely coming later would not do: a list's values add up. */
export function mergeArguments(flags: Flags, userArguments: readonly string[]): string[] {
  const replaced = new Set(userArguments.map((argument) => argument.replace(/=.*/s, '')));
  const kept = Object.entries(flags).filter(([name, value]) => value !== undefined && !replaced.has(`--${name}`));
  return [...kept.map(([name, value]) => `--${name}=${value}`), ...userArguments];
}

/** NATS and a lone etcd never need a second core, and Go's search for work to give it costs up to a fifth of their time. */
function goSettingsOf(name: ProcessName, site: Site): ProcessPlan['env'] {
  const isLight = name === 'nats' || (name === 'etcd' && hostsRunning(site, 'etcd').length === 1);
  return isLight ? { GOMAXPROCS: '1' } : undefined;
}

/** Everything that one host runs and needs, as data. */
export function planHost(host: Host, site: Site, bootId?: string): HostPlan {
  const files = new HostFiles(host.home);
  const processes = host.processes.map((name) => {
    const args = mergeArguments(recipes[name]({ host, site, files, bootId }), site.spec.args[name] ?? []);
    const healthAddress = args.findLast((arg) => arg.startsWith('--health-address='))?.split('=')[1] || undefined;
    return { name, command: [...site.commands[name], ...args], env: goSettingsOf(name, site), healthAddress };
  });
  return { name: host.name, processes, files: files.planned };
}
