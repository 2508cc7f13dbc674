// What `import … from 'pinnace'` gives. It drives the command line, and imports nothing else of the project, so that
// a user's test process loads no part of the cluster.
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const COMMAND_LINE = fileURLToPath(new URL('../../bin/pinnace', import.meta.url));
const OUTPUT_LIMIT_BYTES = 256 * 2 ** 20;

export interface ClusterOptions {
  /** 1 unless given. 0 is allowed. */
  readonly nodes?: number;
  /** `simulated` unless given, which needs no root. `containerd` runs real containers. */
  readonly runtime?: 'simulated' | 'containerd';
  /** More arguments for `pinnace up`, such as `--timing=upstream`. */
  readonly args?: readonly string[];
}

export interface Cluster {
  /** The path of the admin's kubeconfig. */
  readonly kubeconfig: string;
  /** The cluster's state and logs. */
  readonly dir: string;
  /** Runs a command such as `pinnace chaos kill node-1` on this cluster, and gives what it printed. */
  readonly pinnace: (...args: string[]) => Promise<string>;
  /** Stops the cluster and removes its folder. Without this call it outlives the process that started it. */
  readonly destroy: () => Promise<void>;
}

/** Starts a throwaway cluster on a free port, and resolves once it can run pods. */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const { nodes = 1, runtime = 'simulated', args = [] } = options;
  const dir = await mkdtemp(join(tmpdir(), 'pinnace-'));
  async function pinnace(...words: string[]): Promise<string> {
    const command = [COMMAND_LINE, '--dir', dir, ...words];
    return (await promisify(execFile)(process.execPath, command, { maxBuffer: OUTPUT_LIMIT_BYTES })).stdout;
  }
  async function destroy(): Promise<void> {
    await pinnace('destroy');
    await rm(dir, { recursive: true, force: true });
  }
  try {
    await pinnace('up', `--runtime=${runtime}`, `--nodes=${nodes}`, '--port=0', ...args);
  } catch (error) {
    await destroy();
    throw error;
  }
  return { kubeconfig: join(dir, 'kubeconfig'), dir, pinnace, destroy };
}
