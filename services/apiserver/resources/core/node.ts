import { findCondition } from '#api/conditions';
import { sameJson } from '#api/equal';
import { Node } from '#api/kinds';
import { labelValueProblems, qualifiedNameProblems } from '#api/names';
import type { NodeSystemInfo } from '#api/types';
import { type Column, defineResource } from '../../registry/definition.ts';
import { nodeProxy } from '../../streams/proxy.ts';
import { ageColumn, NONE, textColumn, wideColumn } from '../columns.ts';
import { TAINT_EFFECTS } from '../pod-spec/placement.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkDualStack, cidrFamily, cidrProblems } from '../validation/formats.ts';
import { checkAmount, roundUpToMillis } from '../validation/resource-lists.ts';

function applyDefaults({ spec, status }: Node): void {
  // Older clients know only `podCIDR`, so it wins when the two disagree.
  if (spec.podCIDR && spec.podCIDR !== spec.podCIDRs?.[0]) spec.podCIDRs = [spec.podCIDR];
  if (spec.podCIDRs) spec.podCIDR = spec.podCIDRs[0];
  delete spec.configSource;
  delete status.config;
  roundUpToMillis(status.capacity);
  roundUpToMillis(status.allocatable);
  if (status.capacity) status.allocatable ??= { ...status.capacity };
}

function checkSpec(node: Field<Node>, before: Node | undefined): void {
  const spec = node.at('spec');
  const seen = new Set<string>();
  node.child('metadata.taints', spec.value.taints).each((taint) => {
    taint.at('key').is(qualifiedNameProblems);
    taint.at('value').is(labelValueProblems);
    taint
      .at('effect')
      .required()
      .oneOf(...TAINT_EFFECTS);
    taint.holding(`${taint.value.key}:${taint.value.effect}`).unique(seen);
  });
  spec.at('podCIDRs').each((cidr) => cidr.is(cidrProblems));
  checkDualStack(spec.at('podCIDRs'), spec.value.podCIDRs?.map(cidrFamily) ?? []);
  for (const key of ['podCIDRs', 'providerID'] as const) {
    if (before?.spec[key] === undefined || sameJson(spec.value[key], before.spec[key])) continue;
    spec.at(key).forbidden(`node updates may not change ${key} except from "" to valid`);
  }
}

function checkStatus(node: Field<Node>, before: Node | undefined): void {
  const status = node.at('status');
  for (const list of ['capacity', 'allocatable'] as const) {
    for (const [name, amount] of Object.entries(status.value[list] ?? {}))
      checkAmount(status.at(list).child(name, amount), name);
  }
  if (!before) return;
  const seen = new Set<string>();
  status.at('addresses').each((entry) => entry.holding(`${entry.value.type} ${entry.value.address}`).unique(seen));
}

function showStatus({ spec, status }: Node): string {
  const ready = findCondition(status.conditions, 'Ready');
  const word = ready ? (ready.status === 'True' ? 'Ready' : 'NotReady') : 'Unknown';
  return spec.unschedulable ? `${word},SchedulingDisabled` : word;
}

function showRoles({ metadata: { labels = {} } }: Node): string {
  const roles = Object.keys(labels).map((key) => /^node-role\.kubernetes\.io\/(.+)$/.exec(key)?.[1]);
  return (
    [...new Set([...roles, labels['kubernetes.io/role']])]
      .filter((role): role is string => Boolean(role))
      .sort()
      .join(',') || NONE
  );
}

const addressColumn = (name: string, type: string): Column<Node> =>
  wideColumn(name, ({ status }) => status.addresses?.find((address) => address.type === type)?.address ?? NONE);

const infoColumn = (name: string, key: Exclude<keyof NodeSystemInfo, 'swap'>): Column<Node> =>
  wideColumn(name, ({ status }) => status.nodeInfo?.[key] || '<unknown>');

export const nodes = defineResource(Node, {
  shortNames: ['no'],
  subresources: { proxy: nodeProxy },
  applyDefaults,
  validate: checking((node, before) => {
    checkSpec(node, before);
    checkStatus(node, before);
  }),
  status: { settableOnCreate: true, validate: checking(checkStatus) },
  selectableFields: { 'spec.unschedulable': ({ spec }: Node) => String(spec.unschedulable ?? false) },
  columns: [
    textColumn('Status', showStatus),
    textColumn('Roles', showRoles),
    ageColumn,
    textColumn('Version', ({ status }) => status.nodeInfo?.kubeletVersion ?? ''),
    addressColumn('Internal-IP', 'InternalIP'),
    addressColumn('External-IP', 'ExternalIP'),
    infoColumn('OS-Image', 'osImage'),
    infoColumn('Kernel-Version', 'kernelVersion'),
    infoColumn('Container-Runtime', 'containerRuntimeVersion'),
  ],
});
