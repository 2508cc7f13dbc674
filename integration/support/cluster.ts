import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import type { Client } from '#client/client';
import { connect } from '#client/connect';
import { readKubeconfig } from '#client/kubeconfig';
import type { Runtime } from '#lab/cluster/spec';
import { ensurePrograms } from '#lab/programs/ensure';
import type { Status } from '#lab/supervisor/protocol';
import { systemClock } from '#process/clock';

export const PINNACE = fileURLToPath(new URL('../../bin/pinnace', import.meta.url));

export interface Outcome {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface RunOptions {
  readonly input?: string;
  readonly env?: NodeJS.ProcessEnv;
}

/** Runs a command to its end. It never rejects for the exit code. */
export async function attempt(program: string, args: string[], { input, env }: RunOptions = {}): Promise<Outcome> {
  const child = spawn(program, args, { env });
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code: child.exitCode, stdout, stderr };
}

/** What the command printed. It rejects with the command's complaint unless the exit code is 0. */
export async function succeed(program: string, args: string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await attempt(program, args, options);
  if (code !== 0) throw new Error(`${[program, ...args].join(' ')} exited with ${code}:\n${stderr}${stdout}`);
  return stdout;
}

export interface Reply<T> {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly text: string;
  /** The parsed JSON, if that is what came. */
  readonly body: T;
}

export interface ClusterOptions {
  /** 0 unless given. */
  readonly nodes?: number | 'as configured';
  /** `simulated` unless given. `containerd` belongs in integration/lab. */
  readonly runtime?: Runtime;
  /** More arguments for `pinnace up`. */
  readonly args?: string[];
}

export interface Cluster {
  readonly dir: string;
  readonly kubeconfig: string;
  readonly url: string;
  /** The admin's, over gRPC. */
  readonly client: Client;
  /** The admin's credentials for HTTPS. */
  readonly agent: Agent;
  /** For a test that spawns kubectl itself, with `env`. */
  readonly kubectlPath: string;
  readonly env: NodeJS.ProcessEnv;
  /** These two give standard output, and reject with standard error if the command fails. */
  readonly kubectl: (...args: string[]) => Promise<string>;
  readonly pinnace: (...args: string[]) => Promise<string>;
  /** `kubectl apply` of YAML text or of objects. */
  readonly apply: (...manifests: (string | object)[]) => Promise<string>;
  /** As the admin, over REST. An object is sent as JSON. It rejects only when there is no answer. */
  readonly request: <T = unknown>(
    method: string,
    path: string,
    body?: string | Buffer | object,
    headers?: Record<string, string>,
  ) => Promise<Reply<T>>;
  readonly status: () => Promise<Status>;
  /** The log of `HOST/PROCESS`, or all of them. */
  readonly logs: (target?: string) => string;
  readonly destroy: () => Promise<void>;
}

export function requester(url: string, agent: Agent): Cluster['request'] {
  return async <T>(method: string, path: string, body?: string | object, headers = {}): Promise<Reply<T>> => {
    const sent = body === undefined || typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    const described = sent && { 'content-type': 'application/json', 'content-length': Buffer.byteLength(sent) };
    const outgoing = request(url + path, { method, agent, headers: { ...described, ...headers } }).end(sent);
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    // A server may refuse a body and hang up while it is still being sent.
    outgoing.on('error', () => {});
    const received = await text(response);
    const isJson = received !== '' && response.headers['content-type']?.startsWith('application/json');
    const parsed = (isJson ? JSON.parse(received) : undefined) as T;
    return { status: response.statusCode ?? 0, headers: response.headers, text: received, body: parsed };
  };
}

function readLogs(dir: string, target: string | undefined): string {
  const hosts = join(dir, 'hosts');
  if (target) return readFileSync(join(hosts, `${target.replace('/', '/logs/')}.log`), 'utf8');
  return readdirSync(hosts)
    .flatMap((host) => readdirSync(join(hosts, host, 'logs')).map((file) => join(hosts, host, 'logs', file)))
    .map((file) => `==> ${file}\n${readFileSync(file, 'utf8')}`)
    .join('\n');
}

/** Starts a cluster as a user does, in a temporary folder and on a free port. */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const { nodes = 0, runtime = 'simulated', args = [] } = options;
  const kubectlPath = (await ensurePrograms(['kubectl'], console.error)).path('kubectl');
  const dir = mkdtempSync(join(tmpdir(), 'pinnace-'));
  const kubeconfig = join(dir, 'kubeconfig');
  // kubectl keeps what it discovers by address, and the next cluster on this port may serve other kinds.
  const env = { ...process.env, KUBECONFIG: kubeconfig, KUBECACHEDIR: join(dir, 'kubectl-cache') };
  const pinnace = (...words: string[]): Promise<string> => succeed(PINNACE, ['--dir', dir, ...words], { env });
  const status = async (): Promise<Status> => JSON.parse(await pinnace('status', '-o', 'json')) as Status;

  const count = nodes === 'as configured' ? [] : ['--nodes', String(nodes)];
  await pinnace('up', '--runtime', runtime, ...count, '--port', '0', ...args);
  const { server: url, ca, cert, key } = readKubeconfig(kubeconfig);
  const agent = new Agent({ ca, cert, key, keepAlive: true });
  const client = connect({ kubeconfig, apiservers: (await status()).apiservers }, systemClock);
  return {
    dir,
    kubeconfig,
    url,
    client,
    agent,
    kubectlPath,
    env,
    pinnace,
    status,
    kubectl: (...words) => succeed(kubectlPath, words, { env }),
    apply(...manifests) {
      const input = manifests.map((one) => `---\n${typeof one === 'string' ? one : JSON.stringify(one)}\n`).join('');
      return succeed(kubectlPath, ['apply', '-f', '-'], {
        env,
        input: `# YAML, though it may look like JSON\n${input}`,
      });
    },
    request: requester(url, agent),
    logs: (target) => readLogs(dir, target),
    async destroy() {
      client.connection.close();
      agent.destroy();
      await pinnace('destroy');
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
