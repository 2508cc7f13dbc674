import { rm } from 'node:fs/promises';
import { UserError } from '#process/errors';
import type { ClusterSpec, NodeSpec } from '../cluster/spec.ts';
import { checkNodeCount } from '../cluster/wishes.ts';
import { LAB_HOST } from '../plan/site.ts';
import type { Chaos } from './chaos.ts';
import type { Lab } from './lab.ts';
import { bootUntilReady } from './readiness.ts';

function reshape(lab: Lab, spec: ClusterSpec): void {
  lab.reshape(spec);
  lab.options.folder.update({ spec });
  // NATS lists who may write to it.
  const labHost = lab.host(LAB_HOST);
  labHost.provision(lab.site);
  labHost.agent?.process('nats')?.reload();
}

async function deleteNodeObject(lab: Lab, name: string): Promise<void> {
  const { code, body } = await lab.api.send('DELETE', `/api/v1/nodes/${name}`);
  if (code === 200 || code === 404) return;
  throw new UserError(`${name} is off, but the API did not delete its Node (${body}). Try again once the API answers`);
}

async function dropHost(lab: Lab, name: string): Promise<void> {
  reshape(lab, { ...lab.spec, nodes: lab.spec.nodes.filter((node) => node.name !== name) });
  await rm(lab.options.folder.host(name), { recursive: true, force: true });
}

export async function addNode(lab: Lab, node: NodeSpec): Promise<void> {
  const { name } = node;
  if (lab.spec.machine) throw new UserError('a cluster of machines grows by `pinnace join`');
  if (lab.hosts.some((host) => host.name === name) || lab.spec.nodes.some((other) => other.name === name)) {
    throw new UserError(`this lab already has ${name}`);
  }
  checkNodeCount(lab.spec.nodes.length + 1, lab.spec.runtime);
  const { code } = await lab.api.send('GET', `/api/v1/nodes/${name}`);
  if (code === 200) throw new UserError(`the cluster has a Node named ${name} that the lab did not make`);
  if (code !== 404) throw new UserError('the API does not answer, so no node can join. `pinnace status` shows why');

  reshape(lab, { ...lab.spec, nodes: [...lab.spec.nodes, node] });
  try {
    await bootUntilReady(lab, [lab.host(name)], () => {});
  } catch (error) {
    await lab.host(name).powerOff();
    await dropHost(lab, name);
    await lab.api.send('DELETE', `/api/v1/nodes/${name}`);
    throw error;
  }
  lab.timeline.record({ what: 'node-added', object: `Node/${name}`, message: `${name} was added` });
}

/** The host goes first, or its kubelet would register the node again. */
export async function removeNode(lab: Lab, chaos: Chaos, name: string): Promise<void> {
  if (lab.spec.machine) throw new UserError("run `pinnace leave` on the node's machine");
  const host = lab.host(name);
  if (!lab.spec.nodes.some((node) => node.name === name)) throw new UserError(`${name} is not a node`);
  await host.powerOff();
  await chaos.forget(name);
  await deleteNodeObject(lab, name);
  await dropHost(lab, name);
  lab.timeline.record({ what: 'node-removed', object: `Node/${name}`, message: `${name} was removed` });
}
