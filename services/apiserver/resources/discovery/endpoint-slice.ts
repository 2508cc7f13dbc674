import { EndpointSlice } from '#api/kinds';
import {
  dnsLabelProblems,
  dnsSubdomainProblems,
  labelValueProblems,
  type NameRule,
  qualifiedNameProblems,
} from '#api/names';
import type { Endpoint } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, showFirstThree, textColumn, UNSET } from '../columns.ts';
import { sameJson } from '#api/equal';
import { checking, type Field } from '../validation/field.ts';
import { endpointIpProblems, ipFamily, PROTOCOLS } from '../validation/formats.ts';

const MAX_ENDPOINTS = 1000;
const MAX_ADDRESSES = 100;
const MAX_PORTS = 20_000;
const MAX_HINTS = 8;

function addressRule(type: string): NameRule {
  if (type === 'FQDN') {
    return (name) =>
      /\../.test(name)
        ? dnsSubdomainProblems(name.replace(/\.$/, ''))
        : ['should be a domain with at least two segments'];
  }
  if (type !== 'IPv4' && type !== 'IPv6') return () => [];
  return (address) =>
    type === `IPv${ipFamily(address)}` ? endpointIpProblems(address) : [`must be an ${type} address`];
}

function checkHints(hints: Field<readonly { name: string }[] | undefined>, nameProblems: NameRule): void {
  const names = new Set<string>();
  hints.maxItems(MAX_HINTS).each((hint) => hint.at('name').is(nameProblems).unique(names));
}

function checkEndpoint(endpoint: Field<Endpoint>, addressProblems: NameRule): void {
  endpoint
    .at('addresses')
    .required('must contain at least 1 address')
    .maxItems(MAX_ADDRESSES)
    .each((address) => address.is(addressProblems));
  endpoint.at('nodeName').is(dnsSubdomainProblems);
  endpoint.at('hostname').is(dnsLabelProblems);
  checkHints(endpoint.at('hints').at('forZones'), labelValueProblems);
  checkHints(endpoint.at('hints').at('forNodes'), dnsSubdomainProblems);
}

export const endpointSlices = defineResource(EndpointSlice, {
  generation: (slice, before) => !sameJson(slice.metadata.labels, before.metadata.labels),
  applyDefaults({ ports = [], endpoints }) {
    for (const port of ports) {
      port.name ??= '';
      port.protocol ??= 'TCP';
    }
    for (const endpoint of endpoints) delete endpoint.deprecatedTopology;
  },
  validate: checking((slice) => {
    slice.at('addressType').required().oneOf('FQDN', 'IPv4', 'IPv6');
    const addressProblems = addressRule(slice.value.addressType);
    slice
      .at('endpoints')
      .maxItems(MAX_ENDPOINTS)
      .each((endpoint) => checkEndpoint(endpoint, addressProblems));
    const names = new Set<string>();
    slice
      .at('ports')
      .maxItems(MAX_PORTS)
      .each((port) => {
        if (port.value.name) port.at('name').is(dnsLabelProblems);
        port.at('name').unique(names);
        port.at('protocol').oneOf(...PROTOCOLS);
        port.at('appProtocol').is(qualifiedNameProblems);
      });
  }),
  immutable: ['addressType'],
  columns: [
    textColumn('AddressType', ({ addressType }) => addressType),
    textColumn(
      'Ports',
      ({ ports = [] }) => showFirstThree(ports.map(({ port, name }) => String(port ?? name))) || UNSET,
    ),
    textColumn(
      'Endpoints',
      ({ endpoints }) => showFirstThree(endpoints.flatMap(({ addresses }) => addresses)) || UNSET,
    ),
    ageColumn,
  ],
});
