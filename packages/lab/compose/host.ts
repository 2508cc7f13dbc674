// The main process of a container that is one of the cluster's hosts.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UserError } from '#process/errors';
import type { Cli } from '../commands/command.ts';
import { Cgroup } from '../ground/namespaces/cgroups.ts';
import { HostAgent, stopInOrder } from '../host/agent.ts';
import { noEnclosure } from '../host/enclosure.ts';
import { run } from '../host/run.ts';
import { ensureImages } from '../images/builtin.ts';
import { planHost } from '../plan/plan.ts';
import type { Site } from '../plan/site.ts';

/** Makes a privileged container a machine that can run pods, and gives the images that a node starts with. */
async function prepareNode({ env, progress }: Cli): Promise<string[]> {
  // Under cgroup version 2 this also moves the container's processes out of the pods' way.
  Cgroup.forLab('pods').create();
  // Volumes that the kubelet mounts must show in pods that are already running.
  await run(['mount', '--make-rshared', '/'], env);
  return ensureImages(progress, env);
}

export async function runHost(name: string, site: Site, cli: Cli, signal: AbortSignal): Promise<void> {
  const host = site.hosts.find((candidate) => candidate.name === name);
  if (!host)
    throw new UserError(`there is no host "${name}". There are ${site.hosts.map((one) => one.name).join(', ')}`);
  const stopped = once(signal, 'abort');
  // The kernel's boot id outlives a container, so each start of one makes its own.
  const plan = planHost(host, site, randomUUID());
  for (const file of plan.files) {
    if (file.kind !== 'text') continue;
    mkdirSync(dirname(join(host.home, file.path)), { recursive: true });
    writeFileSync(join(host.home, file.path), file.text);
  }
  const images = host.nodes.length > 0 ? await prepareNode(cli) : [];
  const agent = new HostAgent({
    plan,
    enclosure: noEnclosure,
    folder: host.home,
    logs: 'inherit',
    env: cli.env,
    clock: cli.clock,
    onCrash: (process, how) => cli.progress(`${process.plan.name} ${how}, and will be started again`),
  });
  await agent.start(images, signal);
  await stopped;
  await stopInOrder(agent.processes);
}
