import { Ingress } from '#api/kinds';
import {
  dns1035LabelProblems,
  dnsSubdomainProblems,
  type NameRule,
  pathSegmentProblems,
  portNameProblems,
} from '#api/names';
import type { HTTPIngressPath, IngressBackend, IngressRule, TypedLocalObjectReference } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, NONE, showFirstThree, textColumn } from '../columns.ts';
import { checkBalancerAddress } from '../core/service-validation.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkPort, ipFamily } from '../validation/formats.ts';

const CLASS_ANNOTATION = 'kubernetes.io/ingress.class';

const hostProblems: NameRule = (host) => dnsSubdomainProblems(host.replace(/^\*\./, ''));

export function checkTypedReference(reference: Field<TypedLocalObjectReference>): void {
  reference.at('apiGroup').is(dnsSubdomainProblems);
  reference.at('kind').required().is(pathSegmentProblems);
  reference.at('name').required().is(pathSegmentProblems);
}

function checkBackend(backend: Field<IngressBackend>): void {
  const { service, resource } = backend.value;
  if (Boolean(service) === Boolean(resource))
    return backend.holding('').invalid('exactly one of a resource and a service backend is required');
  backend.at('resource').ifSet(checkTypedReference);
  if (!service) return;
  backend.at('service').at('name').required().is(dns1035LabelProblems);
  const port = backend.at('service').at('port');
  const { name, number } = port.value ?? {};
  if (name && number) return backend.holding('').invalid('cannot set both port name & port number');
  if (!name && !number) backend.missing('port name or number is required');
  port.at('name').is(portNameProblems);
  checkPort(port.at('number'));
}

function checkPath(entry: Field<HTTPIngressPath>): void {
  const { pathType } = entry.value;
  if (pathType === undefined) return entry.at('pathType').missing('pathType must be specified');
  entry.at('pathType').oneOf('Exact', 'ImplementationSpecific', 'Prefix');
  const isLiteral = pathType === 'Exact' || pathType === 'Prefix';
  const path = isLiteral ? entry.at('path').or('') : entry.at('path');
  if (isLiteral || pathType === 'ImplementationSpecific')
    path.must((text) => text.startsWith('/'), 'must be an absolute path');
  if (isLiteral)
    path.must((text) => !/\/\/|\/\.\.?(?:\/|$)|%2f/i.test(text), "must not contain '//', '/./', '/../' or '%2f'");
  checkBackend(entry.at('backend'));
}

function checkRule(rule: Field<IngressRule>): void {
  rule
    .at('host')
    .is(hostProblems)
    .must((host) => !ipFamily(host), 'must be a DNS name, not an IP address');
  rule.at('http').ifSet((http) => http.at('paths').required().each(checkPath));
}

function checkIngress(ingress: Field<Ingress>, before: Ingress | undefined): void {
  const spec = ingress.at('spec');
  const { rules, defaultBackend, ingressClassName } = spec.value;
  if (!rules && !defaultBackend) spec.invalid('either `defaultBackend` or `rules` must be specified');
  spec.at('defaultBackend').ifSet(checkBackend);
  spec.at('rules').each(checkRule);
  spec.at('tls').each((tls) => {
    tls.at('hosts').each((host) => host.is(hostProblems));
    tls.at('secretName').is(dnsSubdomainProblems);
  });
  spec.at('ingressClassName').is(dnsSubdomainProblems);
  if (before || ingressClassName === undefined) return;
  const annotation = ingress.child(
    `annotations.${CLASS_ANNOTATION}`,
    ingress.value.metadata.annotations?.[CLASS_ANNOTATION],
  );
  annotation.must((name) => name === ingressClassName, 'must match `ingressClassName` when both are specified');
}

function showAddresses({ status }: Ingress): string {
  const addresses = status.loadBalancer?.ingress?.flatMap(({ ip, hostname }) => ip ?? hostname ?? []);
  return [...new Set(addresses)].sort().join(',');
}

export const ingresses = defineResource(Ingress, {
  shortNames: ['ing'],
  generation: true,
  validate: checking(checkIngress),
  warnings: ({ metadata, spec }) =>
    metadata.annotations?.[CLASS_ANNOTATION] !== undefined && spec.ingressClassName === undefined
      ? [`annotation "${CLASS_ANNOTATION}" is deprecated, please use 'spec.ingressClassName' instead`]
      : [],
  status: {
    validate: checking((ingress) => ingress.at('status').at('loadBalancer').at('ingress').each(checkBalancerAddress)),
  },
  columns: [
    textColumn('Class', ({ spec }) => spec.ingressClassName ?? NONE),
    textColumn('Hosts', ({ spec }) => showFirstThree(spec.rules?.flatMap(({ host }) => host ?? []) ?? []) || '*'),
    textColumn('Address', showAddresses),
    textColumn('Ports', ({ spec }) => (spec.tls ? '80, 443' : '80')),
    ageColumn,
  ],
});
