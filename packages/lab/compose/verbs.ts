import { mkdirSync } from 'node:fs';
import type { Server } from 'node:net';
import { UserError } from '#process/errors';
import type { NatsAccess } from '#process/timeline/nats';
import type { ClusterFolder } from '../cluster/folder.ts';
import { serveVerbs } from '../supervisor/server.ts';

const instead = (advice: string) => (): Promise<never> =>
  Promise.reject(new UserError(`Docker runs this cluster's hosts: ${advice}`));

/** Answers the command line inside the `lab` container. No container has the Docker socket, so it rules no host. */
export function serveComposeVerbs(folder: ClusterFolder, timeline: NatsAccess): Promise<Server> {
  mkdirSync(folder.supervisor, { recursive: true, mode: 0o700 });
  const verbs = {
    timelineAccess: () => Promise.resolve(timeline),
    status: instead('use `docker compose ps`, and see docs/compose.md'),
    chaos: instead('use `docker compose kill`, `start`, `pause` or `unpause`'),
    enter: instead('use `docker compose exec`'),
    importImages: instead('pipe `docker save` into a node, as docs/compose.md shows'),
    dashboard: instead('only `pinnace up` and `pinnace demo` have a dashboard'),
    addNode: instead('docker-compose.yml names three nodes, and there can be no more'),
    removeNode: instead('use `docker compose stop`, then `kubectl delete node`'),
  };
  return serveVerbs(folder, Promise.resolve(verbs), instead('use `docker compose down`'));
}
