import { parseDurationMs } from '#process/duration';
import { UserError } from '#process/errors';
import { AUTHORITY_LIFE_MS } from '../pki/certificates.ts';
import { type ClusterSpec, defaultSpec, type NodeSpec, numberedNodes, type Runtime } from './spec.ts';

/** What the user asked `up` for. Whatever is left out stays as it was, or takes its default in a new cluster. */
export interface Wishes extends Partial<Omit<ClusterSpec, 'nodes'>> {
  readonly nodes?: number | readonly NodeSpec[];
}

export const isArgument = (text: string): boolean => /^--[^-=]/.test(text);

const MIN_CERTIFICATE_LIFE_MS = 10_000;
export const CERTIFICATE_LIVES = 'a duration from 10s to 87600h';

export function parseCertificateLife(text: string): number | undefined {
  const lifeMs = parseDurationMs(text) ?? 0;
  return lifeMs >= MIN_CERTIFICATE_LIFE_MS && lifeMs <= AUTHORITY_LIFE_MS ? lifeMs : undefined;
}

const MAX_NODES: Record<Runtime, number> = { containerd: 200, simulated: 5000 };

export function checkNodeCount(count: number, runtime: Runtime): void {
  if (count > MAX_NODES[runtime]) {
    throw new UserError(`a lab with --runtime ${runtime} holds at most ${MAX_NODES[runtime]} nodes, not ${count}`);
  }
}

function refuseChange(flag: string, stored: string | number, wished: string | number | undefined): void {
  if (wished === undefined || wished === stored) return;
  throw new UserError(
    `this cluster was made with --${flag} ${stored}, which cannot change. Run \`pinnace destroy\` first, or use another --dir`,
  );
}

function wishedNodes(stored: ClusterSpec | undefined, { nodes }: Wishes, runtime: Runtime): readonly NodeSpec[] {
  if (nodes === undefined || nodes === stored?.nodes.length) return (stored ?? defaultSpec).nodes;
  checkNodeCount(typeof nodes === 'number' ? nodes : nodes.length, runtime);
  const wished = typeof nodes === 'number' ? numberedNodes(nodes, runtime) : nodes;
  const names = new Set(wished.map(({ name }) => name));
  const dropped = stored?.nodes.find(({ name }) => !names.has(name));
  if (dropped) {
    throw new UserError(
      `this cluster has ${dropped.name}, which \`up\` will not drop. Run \`pinnace node remove ${dropped.name}\` once it is up`,
    );
  }
  if (typeof nodes !== 'number') return wished;
  const storedByName = new Map(stored?.nodes.map((node) => [node.name, node]));
  return wished.map((node) => storedByName.get(node.name) ?? node);
}

export function grantWishes(stored: ClusterSpec | undefined, wishes: Wishes): ClusterSpec {
  if (stored && wishes.machine && (!stored.machine || stored.machine.server)) {
    throw new UserError('this folder holds a cluster that `init` did not make. Use another --dir');
  }
  if (stored) {
    refuseChange('runtime', stored.runtime, wishes.runtime);
    refuseChange('control-planes', stored.controlPlanes, wishes.controlPlanes);
  }
  const base = stored ?? defaultSpec;
  const runtime = wishes.runtime ?? base.runtime;
  const machine = wishes.machine ?? base.machine;
  return {
    ...(machine && { machine }),
    runtime,
    controlPlanes: wishes.controlPlanes ?? base.controlPlanes,
    timing: wishes.timing ?? base.timing,
    certificateLifeMs: wishes.certificateLifeMs ?? base.certificateLifeMs,
    port: wishes.port ?? base.port,
    nodes: wishedNodes(stored, wishes, runtime),
    without: wishes.without ?? base.without,
    args: { ...base.args, ...wishes.args },
  };
}
