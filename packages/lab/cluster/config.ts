import { describeNode, nextNodeName } from './nodes.ts';
import { type NodeSpec, OPTIONAL_PROCESSES, PROCESS_NAMES } from './spec.ts';
import { CERTIFICATE_LIVES, isArgument, parseCertificateLife, type Wishes } from './wishes.ts';
import { YamlValue } from './yaml-value.ts';

function readNodes(list: YamlValue): NodeSpec[] {
  const items = list.list().map((item) => ({ item, ...item.fields(['name', 'cpu', 'memory', 'zone', 'labels']) }));
  const named = items.flatMap(({ name }) => name?.text() ?? []);
  const nodes: NodeSpec[] = [];
  for (const { item, name, cpu, memory, zone, labels } of items) {
    const earlier = nodes.map((node) => node.name);
    const chosen = name?.text() ?? nextNodeName([...named, ...earlier]);
    if (earlier.includes(chosen)) item.fail(`there are two nodes named ${chosen}`);
    const pairs = labels?.entries().map(([key, value]) => [key.text(), value.text()] as const);
    const wishes = { cpu: cpu?.text(), memory: memory?.text(), zone: zone?.text(), labels: pairs };
    nodes.push(item.checked(() => describeNode(chosen, wishes)));
  }
  return nodes;
}

function readArguments(mapping: YamlValue): Wishes['args'] {
  const readOne = (item: YamlValue): string =>
    item.parsed('written as --flag=value', (text) => (isArgument(text) ? text : undefined));
  const byProcess = Object.entries(mapping.fields(PROCESS_NAMES));
  return Object.fromEntries(byProcess.map(([name, list]) => [name, list.list().map(readOne)]));
}

/** Reads the text of the file that `up --config` names. */
export function parseConfig(file: string, text: string): Wishes {
  const { runtime, controlPlanes, timing, certificateLifetime, port, nodes, without, args } = YamlValue.parse(
    file,
    text,
  ).fields(['runtime', 'controlPlanes', 'timing', 'certificateLifetime', 'port', 'nodes', 'without', 'args']);
  return {
    runtime: runtime?.choice(['containerd', 'simulated']),
    controlPlanes: controlPlanes && (controlPlanes.choice(['1', '3']) === '3' ? 3 : 1),
    timing: timing?.choice(['fast', 'upstream']),
    certificateLifeMs: certificateLifetime?.parsed(CERTIFICATE_LIVES, parseCertificateLife),
    port: port?.wholeNumber(0, 65_535),
    nodes: nodes?.isList ? readNodes(nodes) : nodes?.wholeNumber(0, 1_000_000),
    without: without?.list().map((name) => name.choice(OPTIONAL_PROCESSES)),
    args: args && readArguments(args),
  };
}
