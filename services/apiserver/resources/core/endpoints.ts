import { Endpoints } from '#api/kinds';
import { dnsLabelProblems, dnsSubdomainProblems } from '#api/names';
import type { EndpointAddress, EndpointSubset } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, NONE, showFirstThree, textColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';
import { endpointIpProblems } from '../validation/formats.ts';
import { checkNamedPort } from './service-validation.ts';

function checkAddress(address: Field<EndpointAddress>): void {
  address.at('ip').is(endpointIpProblems);
  address.at('hostname').is(dnsLabelProblems);
  address.at('nodeName').is(dnsSubdomainProblems);
}

function checkSubset(subset: Field<EndpointSubset>): void {
  const { addresses, notReadyAddresses, ports = [] } = subset.value;
  if (!addresses && !notReadyAddresses) subset.missing('must specify `addresses` or `notReadyAddresses`');
  subset.at('addresses').each(checkAddress);
  subset.at('notReadyAddresses').each(checkAddress);
  subset.at('ports').each((port) => checkNamedPort(port, ports.length));
}

function listTargets({ addresses = [], ports }: EndpointSubset): string[] {
  if (!ports) return addresses.map(({ ip }) => ip);
  return ports.flatMap(({ port }) =>
    addresses.map(({ ip }) => (ip.includes(':') ? `[${ip}]:${port}` : `${ip}:${port}`)),
  );
}

export const endpoints = defineResource(Endpoints, {
  shortNames: ['ep'],
  deprecation: 'v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice',
  createOnUpdate: true,
  applyDefaults({ subsets = [] }) {
    for (const { ports = [] } of subsets) for (const port of ports) port.protocol ??= 'TCP';
  },
  validate: checking((object) => object.at('subsets').each(checkSubset)),
  columns: [
    textColumn('Endpoints', ({ subsets }) => (subsets ? showFirstThree(subsets.flatMap(listTargets)) : NONE)),
    ageColumn,
  ],
});
