// What `/api/v1/nodes/NAME/proxy/…` reaches.
import { badRequest, methodNotAllowed, noSuchPath } from '#api/errors';
import { toMillis, toUnits } from '#api/quantity';
import type { StatsSummary } from '#api/stats-summary';
import type { Health } from '#process/health';
import type { pinnace } from '#rpc/generated/kubelet';
import type { NodeContext } from '../context.ts';
import type { PodManager } from '../pods/manager.ts';
import type { StatsSampler } from './stats.ts';
import { runningContainerOf } from './targets.ts';

const RUN_LIMIT_SECONDS = 60;

type Reply = pinnace.QueryReply.$Properties;

export interface QuerySources {
  readonly context: NodeContext;
  readonly pods: PodManager;
  readonly stats: StatsSampler;
  readonly health: Health;
}

const json = (value: unknown): Reply => ({
  code: 200,
  contentType: 'application/json',
  body: Buffer.from(JSON.stringify(value)),
});

const plain = (body: Buffer, code = 200): Reply => ({ code, contentType: 'text/plain; charset=utf-8', body });

export async function answerQuery({ method, url, body }: pinnace.QueryRequest, sources: QuerySources): Promise<Reply> {
  const { context, pods, stats, health } = sources;
  const { pathname, searchParams } = new URL(`http://kubelet${url}`);
  const path = pathname.replace(/\/$/, '');
  const isRun = path.startsWith('/run/');
  if (isRun ? method !== 'POST' : method !== 'GET' && method !== 'HEAD') throw methodNotAllowed();
  if (isRun)
    return run(path, searchParams.get('cmd') ?? new URLSearchParams(Buffer.from(body).toString()).get('cmd'), sources);
  if (path === '/pods')
    return json({ kind: 'PodList', apiVersion: 'v1', metadata: {}, items: pods.workers.map(({ pod }) => pod) });
  if (path === '/stats' || path === '/stats/summary') return json(await stats.summary());
  if (path === '/spec') return json(specOf(context));
  if (path === '/metrics/resource') return plain(Buffer.from(resourceMetrics(await stats.summary())));
  const reply = await health.answer(path, searchParams.has('verbose'));
  if (reply === undefined) throw noSuchPath();
  return { ...reply, body: Buffer.from(reply.body) };
}

/** `/run/NAMESPACE/POD/CONTAINER`, perhaps with the pod's uid before the container. The command is split at spaces. */
async function run(path: string, command: string | null, { context, pods }: QuerySources): Promise<Reply> {
  const [namespace, pod, ...rest] = path.split('/').slice(2);
  if (!command) throw badRequest('cmd is required');
  const { id } = runningContainerOf(pods, { namespace, pod, container: rest.at(-1) });
  const { exitCode, output } = await context.machine.runtime.runCommand(id, command.split(' '), RUN_LIMIT_SECONDS);
  if (exitCode === 0) return plain(output);
  return plain(Buffer.concat([Buffer.from(`command '${command}' exited with ${exitCode}: `), output]), 500);
}

/** In cAdvisor's spelling. */
function specOf({ node, machine: { facts } }: NodeContext): object {
  return {
    num_cores: Math.ceil(toMillis(node.budget.cpu) / 1000),
    memory_capacity: toUnits(node.budget.memory),
    boot_id: facts.bootId,
    filesystems: [{ device: node.rootDir, capacity: facts.diskBytes }],
  };
}

function resourceMetrics({ node, pods }: StatsSummary): string {
  const podLabels = ({ podRef }: StatsSummary['pods'][number]): string =>
    `namespace="${podRef.namespace}",pod="${podRef.name}"`;
  const subjects = {
    node: [{ ...node, labels: '' }],
    pod: pods.map((pod) => ({ ...pod, labels: `{${podLabels(pod)}}` })),
    container: pods.flatMap((pod) =>
      pod.containers.map((entry) => ({ ...entry, labels: `{container="${entry.name}",${podLabels(pod)}}` })),
    ),
  };
  const lines = Object.entries(subjects).flatMap(([level, entries]) => [
    `# TYPE ${level}_cpu_usage_seconds_total counter`,
    ...entries.map(({ labels, cpu }) => `${level}_cpu_usage_seconds_total${labels} ${cpu.usageCoreNanoSeconds / 1e9}`),
    `# TYPE ${level}_memory_working_set_bytes gauge`,
    ...entries.map(({ labels, memory }) => `${level}_memory_working_set_bytes${labels} ${memory.workingSetBytes}`),
  ]);
  return `${lines.join('\n')}\n`;
}
