// The `lab` service: the user's foothold in the cluster. It has the admin's kubeconfig, supervises the other
// containers, starts the sample app, and stands in front of the app's NodePort, so that its port outlives any node.
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listen } from '#process/listen';
import { createTimelineStream } from '#process/timeline/nats';
import type { Cli } from '../commands/command.ts';
import { run } from '../host/run.ts';
import { keepAdmittingNodes } from '../machines/admission.ts';
import { type Host, hostsRunning, type Site } from '../plan/site.ts';
import { answersReady } from '../supervisor/readiness.ts';
import { labAccess } from './access.ts';
import { keepWatchingBoots } from './boots.ts';
import { insist } from './insist.ts';
import { createRelay, type RelayTarget } from './relay.ts';
import { CONTAINER_HOME } from './site.ts';
import { ALL_ADDRESSES, superviseContainers } from './verbs.ts';
import { inviteWorkers } from './workers.ts';

/** As in examples/hello.yaml. */
const APP_NODE_PORT = 30080;
const NODE_ANSWER_LIMIT_MS = 1000;
/** The container's health check looks for it. */
const READY_FILE = '/run/ready';
/** So that an app which the user has changed or deleted is left that way. */
const APP_RECEIPT = join(CONTAINER_HOME, 'app-started');

/** As published on the user's machine. */
export interface LabPorts {
  readonly appPort: number;
  readonly dashboardPort: number;
}

const appOn = ({ dialName, ports }: Host): RelayTarget => ({
  address: { host: dialName, port: APP_NODE_PORT },
  isAlive: () => answersReady(`${dialName}:${ports.kubeProxyHealth}`, NODE_ANSWER_LIMIT_MS),
});

const nextSteps = (appPort: number, link: string): string => `
The cluster is ready. Watch it, and break it, at

  ${link}

In the folder of docker-compose.yml:

  export KUBECONFIG=$PWD/compose.kubeconfig
  kubectl get pods -o wide            # or, without kubectl: docker compose exec lab kubectl get pods
  curl http://127.0.0.1:${appPort}
  docker compose kill node-2          # and watch its pods move
  docker compose exec lab pinnace timeline
`;

async function startApp(site: Site, cli: Cli, signal: AbortSignal): Promise<void> {
  const kubectl = (...args: string[]): Promise<string> =>
    run(['kubectl', '--kubeconfig', labAccess(site).kubeconfig, ...args], cli.env);
  // A pod is never moved to a node that comes later, so all must be there first.
  await insist(cli, signal, 'the nodes', async () => {
    const nodes = ['nodes', ...site.spec.nodes.map(({ name }) => name)];
    await kubectl('wait', '--for=condition=Ready', ...nodes);
    const taints = await kubectl('get', ...nodes, '--output=jsonpath={..taints}');
    if (taints) throw new Error(`a node has the taints ${taints}`);
  });
  const manifest = join(cli.bundleFolder, '../../examples/hello.yaml');
  await insist(cli, signal, 'the app', () => kubectl('apply', '-f', manifest));
  await insist(cli, signal, 'the app', () => kubectl('rollout', 'status', 'deployment/hello'));
  writeFileSync(APP_RECEIPT, '');
}

export async function runLab(site: Site, ports: LabPorts, cli: Cli, signal: AbortSignal): Promise<void> {
  const stopped = once(signal, 'abort');
  const { nats, authorityFile } = labAccess(site);
  await listen(createRelay(hostsRunning(site, 'kube-proxy').map(appOn)), { host: ALL_ADDRESSES, port: APP_NODE_PORT });
  const { fleet, openDashboard } = await superviseContainers(site, ports.dashboardPort, cli, signal);
  async function onceApiAnswers(): Promise<void> {
    await insist(cli, signal, 'the API', () => inviteWorkers(fleet.api, authorityFile));
    keepAdmittingNodes(fleet);
    keepWatchingBoots(fleet, cli.env);
    if (!existsSync(APP_RECEIPT)) await startApp(site, cli, signal);
  }
  const [link] = await Promise.all([
    openDashboard(),
    onceApiAnswers(),
    insist(cli, signal, 'NATS', () => createTimelineStream(nats)),
  ]);
  writeFileSync(READY_FILE, '');
  cli.print(nextSteps(ports.appPort, link));
  await stopped;
}
