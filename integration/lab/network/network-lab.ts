import { mkdtempSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { Node, Pod, Service } from '#api/kinds';
import type { ServiceSpec } from '#api/types';
import { HELLO_IMAGE } from '#lab/images/builtin';
import { type Cluster, startCluster } from '../../support/cluster.ts';
import { until } from '../../support/until.ts';
import type { Attempt, Probes, Sighting } from './probes.ts';

const namespace = 'default';

/** A pod that runs agent.ts. Its probes start from inside it. */
export interface Agent extends Probes {
  readonly address: string;
}

export interface CreatedService {
  readonly host: string;
  readonly port: number;
  readonly nodePort: number;
  readonly spec: ServiceSpec;
}

/** A real cluster of two nodes, and the means to look at its network from inside. */
export class NetworkLab {
  readonly cluster: Cluster;
  readonly #folder: string;

  private constructor(cluster: Cluster, folder: string) {
    this.cluster = cluster;
    this.#folder = folder;
  }

  static async start(args: string[]): Promise<NetworkLab> {
    const folder = mkdtempSync(join(tmpdir(), 'pinnace-agents-'));
    const entryPoints = [fileURLToPath(new URL('agent.ts', import.meta.url))];
    await build({ entryPoints, bundle: true, platform: 'node', outfile: join(folder, 'agent.cjs') });
    return new NetworkLab(await startCluster({ nodes: 2, runtime: 'containerd', args }), folder);
  }

  async destroy(): Promise<void> {
    await this.cluster.destroy();
    rmSync(this.#folder, { recursive: true });
  }

  async nodeAddress(name: string): Promise<string> {
    const { status } = await this.cluster.client.get(Node, { name });
    return status.addresses?.find(({ type }) => type === 'InternalIP')?.address ?? '';
  }

  /** No image has Node, so the pod borrows the machine's. Its labels are these and `pod: NAME`. */
  async agent(name: string, nodeName: string, labels: Record<string, string> = {}): Promise<Agent> {
    const { client } = this.cluster;
    const container = {
      name: 'agent',
      image: HELLO_IMAGE,
      command: ['chroot', '/machine', process.execPath, join(this.#folder, 'agent.cjs'), this.#folder],
      ports: [{ name: 'echo', containerPort: 7000 }],
      securityContext: { capabilities: { add: ['NET_ADMIN'] } },
      volumeMounts: [{ name: 'machine', mountPath: '/machine' }],
    };
    const volumes = [{ name: 'machine', hostPath: { path: '/' } }];
    const spec = { nodeName, terminationGracePeriodSeconds: 0, containers: [container], volumes };
    await client.create(Pod, { metadata: { namespace, name, labels: { pod: name, ...labels } }, spec });
    const remote =
      <T>(probe: keyof Probes) =>
      (order: object): Promise<T> =>
        json(connect(join(this.#folder, `${name}.sock`)).end(JSON.stringify([probe, order]))) as Promise<T>;
    const address = await until(
      `${name}'s address`,
      async () => (await client.get(Pod, { namespace, name })).status.podIP,
    );
    const agent: Agent = {
      address,
      tcp: remote('tcp'),
      udp: remote('udp'),
      dns: remote('dns'),
      sendFrom: remote('sendFrom'),
    };
    await answers(agent.tcp, { host: '127.0.0.1', port: 7000 }, name);
    return agent;
  }

  /** Unless told otherwise, its port 80 leads to the agents' echo. */
  async service(name: string, more: ServiceSpec): Promise<CreatedService> {
    const draft = { metadata: { namespace, name }, spec: { ports: [{ port: 80, targetPort: 'echo' }], ...more } };
    const { spec } = await this.cluster.client.create(Service, draft);
    const { port = 0, nodePort = 0 } = spec.ports?.[0] ?? {};
    return { host: spec.clusterIP ?? '', port, nodePort, spec };
  }

  async changeService(name: string, spec: ServiceSpec): Promise<void> {
    await this.cluster.client.patch(Service, { namespace, name }, { spec });
  }
}

type Probe = Probes['tcp'];

/** A packet that a rule drops is not answered, so a probe that may meet an outdated rule must not wait long. */
const brief = (attempt: Attempt): Attempt => ({ patienceMs: 1500, ...attempt });

/** Waits until each of the pods has answered. */
export async function answers(probe: Probe, attempt: Attempt, ...pods: string[]): Promise<Sighting> {
  const missing = new Set<string | undefined>(pods);
  return until(`${pods.join(' and ')} to answer at ${attempt.host}:${attempt.port}`, async () => {
    const sighting = await probe(brief(attempt));
    if (sighting.failure) throw new Error(sighting.failure);
    return missing.delete(sighting.pod) && missing.size === 0 && sighting;
  });
}

/** Waits until the attempt fails in one of these ways. */
export async function fails(probe: Probe, attempt: Attempt, ...failures: string[]): Promise<void> {
  await until(`${failures.join(' or ')} at ${attempt.host}:${attempt.port}`, async () => {
    const sighting = await probe(brief(attempt));
    if (!failures.includes(sighting.failure ?? '')) throw new Error(JSON.stringify(sighting));
    return true;
  });
}

/** Who answers each of several attempts in a row, or how it fails. */
export async function series(probe: Probe, attempt: Attempt, count: number): Promise<(string | undefined)[]> {
  const outcomes = [];
  while (outcomes.length < count) outcomes.push(await probe(attempt).then(({ pod, failure }) => pod ?? failure));
  return outcomes;
}
