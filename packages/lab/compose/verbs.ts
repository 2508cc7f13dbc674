// The `lab` container as the supervisor. No container has the Docker socket: it rules the hosts through their agents.
import { readFileSync, symlinkSync } from 'node:fs';
import { UserError } from '#process/errors';
import { createLogger } from '#process/log';
import { TimelinePublisher } from '#process/timeline/publisher';
import { Hub } from '../agents/hub.ts';
import { ClusterFolder } from '../cluster/folder.ts';
import { loadedImages } from '../cluster/loaded-images.ts';
import type { Cli } from '../commands/command.ts';
import { Turns } from '../host/turns.ts';
import { endpointsOf, LAB_HOST, type Site } from '../plan/site.ts';
import { openAdminApi } from '../scenario/open-api.ts';
import { Dashboard } from '../supervisor/dashboard.ts';
import type { Fleet } from '../supervisor/fleet.ts';
import { localHost } from '../supervisor/local-host.ts';
import type { Verbs } from '../supervisor/protocol.ts';
import { serveVerbs } from '../supervisor/server.ts';
import { fleetStatus } from '../supervisor/status.ts';
import { fleetVerbs } from '../supervisor/verbs.ts';
import { labAccess } from './access.ts';
import { containerHost } from './container-host.ts';
import { CONTAINER_HOME } from './site.ts';

/** Short, as a request to a container that has died gets no answer, and its successor may have another address. */
const API_LIMIT_MS = 3000;
export const ALL_ADDRESSES = '0.0.0.0';

const instead = (advice: string) => (): Promise<never> =>
  Promise.reject(new UserError(`Docker runs this cluster's hosts: ${advice}`));
const read = (file: string): string => readFileSync(file, 'utf8');

/** Answers the agents, and the command line inside the container. */
export async function superviseContainers(
  site: Site,
  dashboardPort: number,
  cli: Cli,
  signal: AbortSignal,
): Promise<{ fleet: Fleet; openDashboard: () => Promise<string> }> {
  const { clock } = cli;
  const access = labAccess(site);
  const folder = new ClusterFolder(cli.defaultFolder);
  if (!folder.read()) {
    folder.create(site.spec);
    symlinkSync(access.kubeconfig, folder.kubeconfig);
  }
  const log = createLogger('supervisor', 'info');
  const labHost = containerHost(LAB_HOST, site, cli, log);
  const own = localHost(labHost, { site, images: [] }, signal);
  await own.obey({ verb: 'boot' });

  const hub = new Hub({
    local: () => [own],
    expected: site.hosts
      .filter(({ name }) => name !== LAB_HOST)
      .map(({ name, nodes }) => ({ name, nodes: nodes.map((node) => node.name) })),
    advice: '`docker compose ps --all` shows if its container is stopped or paused',
    credentials: () => ({
      ca: read(access.authorityFile),
      cert: read(access.hub.certFile),
      key: read(access.hub.keyFile),
    }),
    timelineKey: () => ({
      authority: read(access.nats.caFile),
      certificate: read(access.joinedWriter.certFile),
      key: read(access.joinedWriter.keyFile),
    }),
    images: () => loadedImages(folder),
    clock,
  });
  const fleet: Fleet = {
    hosts: () => [own, ...hub.hosts],
    hub,
    setCuts: (cuts) => hub.setCuts(cuts),
    api: openAdminApi(folder, API_LIMIT_MS),
    timeline: new TimelinePublisher({ access: access.nats, host: LAB_HOST, process: 'supervisor', clock, log, signal }),
    clock,
    log,
    signal,
  };
  const { faults, inTurn, ...common } = fleetVerbs(fleet, new Turns());
  const status: Verbs['status'] = async () => ({
    ...fleetStatus(fleet),
    runtime: site.spec.runtime,
    kubeconfig: access.kubeconfig,
    apiUrl: fleet.api.url,
    apiservers: endpointsOf(site, 'apiserver', 'grpc'),
    // This container has no key to etcd.
    etcdServers: [],
    faults: faults.inForce,
  });
  const dashboard = new Dashboard({
    host: () => labHost,
    folder: CONTAINER_HOME,
    site: () => site,
    listenAddress: ALL_ADDRESSES,
    verbs: { status, chaos: common.chaos },
    watchEtcdLeaders: () => () => ['etcd'],
    clock,
    signal,
  });
  const openDashboard = (): Promise<string> => inTurn(() => dashboard.open(dashboardPort));
  const verbs: Omit<Verbs, 'stop'> = {
    ...common,
    status,
    timelineAccess: () => Promise.resolve(access.nats),
    dashboard: ({ port }) => (port ? instead('set PINNACE_DASHBOARD_PORT')() : openDashboard()),
    enter: instead('use `docker compose exec`'),
    addNode: instead('use `docker compose up --scale worker=N`'),
    removeNode: instead('use `docker compose up --scale worker=N`'),
  };
  await hub.listen(ALL_ADDRESSES);
  await serveVerbs(folder, Promise.resolve(verbs), instead('use `docker compose down`'));
  return { fleet, openDashboard };
}
