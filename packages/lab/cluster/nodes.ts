import { dnsLabelProblems, labelValueProblems, qualifiedNameProblems } from '#api/names';
import { toMillis, toUnits } from '#api/quantity';
import { UserError } from '#process/errors';
import { defaultNode, type NodeSpec } from './spec.ts';

export const ZONE_LABEL = 'topology.kubernetes.io/zone';

/** A node's own processes are within its budget, and need about this much. */
const MIN_MEMORY = '256Mi';
const MIN_CPU = '100m';
const RESERVED_NAME = /^(lab|localhost|(control|pool)-\d+)$/;
/** A kubelet may label its node in Kubernetes' own domains only under these prefixes. */
const RESERVED_LABEL = /^(?!(topology|node|kubelet)\.kubernetes\.io\/)([^/]*\.)?(kubernetes|k8s)\.io\//;

export interface NodeWishes {
  readonly cpu?: string;
  readonly memory?: string;
  readonly zone?: string;
  readonly labels?: readonly (readonly [string, string])[];
}

function refuse(what: string, [problem]: string[]): void {
  if (problem !== undefined) throw new UserError(`${what}: ${problem}`);
}

export function checkNodeNames(...names: string[]): void {
  for (const name of names) refuse(`"${name}" cannot name a node`, dnsLabelProblems(name));
}

/** A node as the user described it. Its name becomes a folder, a host name and a word in rules, so it is checked here. */
export function describeNode(name: string, wishes: NodeWishes): NodeSpec {
  const base = defaultNode(name);
  const { cpu = base.cpu, memory = base.memory, zone, labels = [] } = wishes;
  checkNodeNames(name);
  if (RESERVED_NAME.test(name)) throw new UserError(`the lab keeps the name ${name} for a host of its own`);
  if (toMillis(cpu) < toMillis(MIN_CPU)) throw new UserError(`cpu must be a quantity from ${MIN_CPU} up, not "${cpu}"`);
  if (toUnits(memory) < toUnits(MIN_MEMORY)) {
    throw new UserError(`memory must be a quantity from ${MIN_MEMORY} up, not "${memory}"`);
  }
  const allLabels = zone === undefined ? labels : [...labels, [ZONE_LABEL, zone] as const];
  for (const [key, value] of allLabels) {
    const reserved = RESERVED_LABEL.test(key) ? ['a node may not give it to itself. Use kubectl label'] : [];
    refuse(`the label ${key}=${value}`, [...qualifiedNameProblems(key), ...labelValueProblems(value), ...reserved]);
  }
  return { ...base, cpu, memory, labels: Object.fromEntries(allLabels) };
}

export function nextNodeName(taken: readonly string[]): string {
  const names = new Set(taken);
  let number = 1;
  while (names.has(`node-${number}`)) number++;
  return `node-${number}`;
}
