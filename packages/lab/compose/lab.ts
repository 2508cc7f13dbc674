// The `lab` service: the user's foothold in the cluster. It has the admin's kubeconfig, starts the sample app, and
// stands in front of the app's NodePort, so that the published port outlives any node.
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '#process/errors';
import { listen } from '#process/listen';
import type { NatsAccess } from '#process/timeline/nats';
import { ClusterFolder } from '../cluster/folder.ts';
import type { Cli } from '../commands/command.ts';
import { poll } from '../host/poll.ts';
import { run } from '../host/run.ts';
import { ADMIN } from '../pki/kubeconfig.ts';
import { HostFiles, type PlannedFile } from '../plan/files.ts';
import { TIMELINE_KEEPER } from '../plan/processes/nats.ts';
import { firstApiUrl } from '../plan/recipe.ts';
import { endpointsOf, type Host, hostsRunning, type Site } from '../plan/site.ts';
import { answersReady } from '../supervisor/readiness.ts';
import { createRelay, type RelayTarget } from './relay.ts';
import { CONTAINER_HOME } from './site.ts';
import { serveComposeVerbs } from './verbs.ts';

/** As in examples/hello.yaml. */
const APP_NODE_PORT = 30080;
const NODE_ANSWER_LIMIT_MS = 1000;
/** The container's health check looks for it. */
const READY_FILE = '/run/ready';
/** So that an app which the user has changed or deleted is left that way. */
const APP_RECEIPT = join(CONTAINER_HOME, 'app-started');

export function labAccess(site: Site): { files: PlannedFile[]; kubeconfig: string; nats: NatsAccess } {
  const files = new HostFiles(CONTAINER_HOME);
  const kubeconfig = files.kubeconfig('kubeconfig', firstApiUrl(site), ADMIN);
  const keeper = files.keyPair('timeline', 'nats', TIMELINE_KEEPER);
  const nats = { servers: endpointsOf(site, 'nats', 'nats'), caFile: files.authority('nats'), ...keeper };
  return { files: files.planned, kubeconfig, nats };
}

const appOn = ({ dialName, ports }: Host): RelayTarget => ({
  address: { host: dialName, port: APP_NODE_PORT },
  isAlive: () => answersReady(`${dialName}:${ports.kubeProxyHealth}`, NODE_ANSWER_LIMIT_MS),
});

const nextSteps = (appPort: number): string => `
The cluster is ready. In the folder of docker-compose.yml:

  export KUBECONFIG=$PWD/compose.kubeconfig
  kubectl get pods -o wide            # or, without kubectl: docker compose exec lab kubectl get pods
  curl http://127.0.0.1:${appPort}
  docker compose kill node-2          # and watch its pods move
  docker compose exec lab pinnace timeline
`;

export async function runLab(site: Site, publishedAppPort: number, cli: Cli, signal: AbortSignal): Promise<void> {
  const stopped = once(signal, 'abort');
  const { kubeconfig, nats } = labAccess(site);
  const nodes = site.spec.nodes.map(({ name }) => name);
  const kubectl = (...args: string[]): Promise<string> =>
    run(['kubectl', '--kubeconfig', kubeconfig, ...args], cli.env);

  function insist(what: string, action: () => Promise<unknown>): Promise<void> {
    let lastProblem: string | undefined;
    return poll(cli.clock, signal, async () => {
      const problem = await action().then(
        () => undefined,
        (error: unknown) => messageOf(error).split('\n').at(-1),
      );
      if (problem && problem !== lastProblem) cli.progress(`waiting for ${what}: ${problem}`);
      lastProblem = problem;
      return problem === undefined;
    });
  }

  async function startApp(): Promise<void> {
    // A pod is never moved to a node that comes later, so all must be there first.
    await insist('the nodes', async () => {
      await kubectl('wait', '--for=condition=Ready', 'nodes', ...nodes);
      const taints = await kubectl('get', 'nodes', '--output=jsonpath={..taints}');
      if (taints) throw new Error(`a node has the taints ${taints}`);
    });
    await insist('the app', () => kubectl('apply', '-f', join(cli.bundleFolder, '../../examples/hello.yaml')));
    await insist('the app', () => kubectl('rollout', 'status', 'deployment/hello'));
    writeFileSync(APP_RECEIPT, '');
  }

  const relay = createRelay(hostsRunning(site, 'kube-proxy').map(appOn));
  await listen(relay, { host: '0.0.0.0', port: APP_NODE_PORT });
  const commandLine = await serveComposeVerbs(new ClusterFolder(cli.defaultFolder), nats);
  const { createTimelineStream } = await import('#process/timeline/nats');
  await insist('NATS', () => createTimelineStream(nats));
  const processes = [
    ...endpointsOf(site, 'apiserver', 'apiserverHealth'),
    ...endpointsOf(site, 'kubelet', 'kubeletHealth'),
  ];
  for (const address of processes) await poll(cli.clock, signal, () => answersReady(address));
  if (!existsSync(APP_RECEIPT)) await startApp();
  writeFileSync(READY_FILE, '');
  cli.print(nextSteps(publishedAppPort));
  await stopped;
  relay.close();
  commandLine.close();
}
