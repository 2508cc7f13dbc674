import { join } from 'node:path';
import { clientFlags, connect } from '#client/connect';
import { readKubeconfig } from '#client/kubeconfig';
import { readTextFile } from '#process/files';
import { flag } from '#process/flags';
import { listenOnFile, shortPathTo } from '#process/listen';
import { runProcess } from '#process/run';
import { PAGE_SOCKET, TOKEN_FILE, VERBS_SOCKET } from '#rpc/lab-verbs';
import { routesOver } from './routes.ts';
import { createDashboardServer } from './server.ts';
import { logReader } from './sources/logs.ts';
import { followObjects, probeApi } from './sources/objects.ts';
import { supervisorAt } from './sources/supervisor.ts';
import { TimelineSource } from './sources/timeline.ts';

runProcess({
  name: 'dashboard',
  summary: 'Serves the live page of a lab, with buttons for its faults.',
  flags: {
    ...clientFlags,
    'rest-apiservers': flag.list([], "HOST:PORT of each apiserver's HTTPS port, for pods' logs"),
    'supervisor-dir': flag.required(
      "The folder with the token and the supervisor's socket. The page's socket goes there",
    ),
  },
  // It waits for neither the API nor NATS: it is most wanted when they are down.
  async start(flags, context) {
    const { clock, reloads, timelineAccess } = context;
    const token = readTextFile(join(flags['supervisor-dir'], TOKEN_FILE));
    const sockets = shortPathTo(flags['supervisor-dir']);
    const watching = { ...context, client: connect(flags, clock, reloads) };
    const timeline = new TimelineSource();
    if (timelineAccess) void timeline.follow(timelineAccess, context);
    const routes = routesOver({
      supervisor: supervisorAt(join(sockets, VERBS_SOCKET)),
      objects: followObjects(watching),
      apiSilentMs: probeApi(watching),
      readLog: logReader(
        flags['rest-apiservers'],
        reloads.follow(() => readKubeconfig(flags.kubeconfig)),
      ),
      timeline,
      clock,
    });
    const server = createDashboardServer({ ...context, token, routes, pageFolder: join(__dirname, '../dashboard') });
    await listenOnFile(server, join(sockets, PAGE_SOCKET));
  },
});
