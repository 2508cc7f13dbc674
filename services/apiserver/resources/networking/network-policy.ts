import { BlockList } from 'node:net';
import { NetworkPolicy } from '#api/kinds';
import type { IPBlock, NetworkPolicyPeer, NetworkPolicyPort } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, showSelector, textColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkPort, checkPortOrName, cidrFamily, cidrProblems, PROTOCOLS } from '../validation/formats.ts';
import { checkLabelSelector } from '../validation/selectors.ts';

function isStrictlyWithin(inner: string, outer: string): boolean {
  const [[address = '', innerBits], [network = '', outerBits]] = [inner.split('/'), outer.split('/')];
  if (cidrFamily(inner) !== cidrFamily(outer) || Number(innerBits) <= Number(outerBits)) return false;
  const family = cidrFamily(outer) === 4 ? 'ipv4' : 'ipv6';
  const block = new BlockList();
  block.addSubnet(network, Number(outerBits), family);
  return block.check(address, family);
}

function checkBlock(block: Field<IPBlock>): void {
  const { cidr } = block.value;
  block.at('cidr').required().is(cidrProblems);
  if (!cidrFamily(cidr)) return;
  block
    .at('except')
    .each((hole) => hole.must((inner) => isStrictlyWithin(inner, cidr), 'must be a strict subset of `cidr`'));
}

function checkPeer(peer: Field<NetworkPolicyPeer>): void {
  const { podSelector, namespaceSelector, ipBlock } = peer.value;
  checkLabelSelector(peer.at('podSelector'));
  checkLabelSelector(peer.at('namespaceSelector'));
  peer.at('ipBlock').ifSet(checkBlock);
  if (!podSelector && !namespaceSelector && !ipBlock) peer.missing('must specify a peer');
  if (ipBlock && (podSelector ?? namespaceSelector)) peer.forbidden('may not specify both ipBlock and another peer');
}

function checkPortRange(range: Field<NetworkPolicyPort>): void {
  const { port } = range.value;
  range.at('protocol').oneOf(...PROTOCOLS);
  checkPortOrName(range.at('port'));
  checkPort(range.at('endPort'));
  range
    .at('endPort')
    .must((end) => typeof port === 'number' && end >= port, 'needs a numeric `port` that is not above it');
}

export const networkPolicies = defineResource(NetworkPolicy, {
  shortNames: ['netpol'],
  generation: true,
  applyDefaults({ spec }) {
    spec.policyTypes ??= spec.egress ? ['Ingress', 'Egress'] : ['Ingress'];
    for (const { ports = [] } of [...(spec.ingress ?? []), ...(spec.egress ?? [])])
      for (const port of ports) port.protocol ??= 'TCP';
  },
  validate: checking((policy) => {
    const spec = policy.at('spec');
    checkLabelSelector(spec.at('podSelector'));
    spec.at('ingress').each((rule) => {
      rule.at('ports').each(checkPortRange);
      rule.at('from').each(checkPeer);
    });
    spec.at('egress').each((rule) => {
      rule.at('ports').each(checkPortRange);
      rule.at('to').each(checkPeer);
    });
    spec.at('policyTypes').must(({ length }) => length <= 2, 'may not specify more than two policyTypes');
    spec.at('policyTypes').each((type) => type.oneOf('Ingress', 'Egress'));
  }),
  columns: [textColumn('Pod-Selector', ({ spec }) => showSelector(spec.podSelector)), ageColumn],
});
