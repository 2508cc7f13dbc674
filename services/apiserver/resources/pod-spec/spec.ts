import { annotationErrors } from '#api/label-validation';
import { lookUp } from '#api/meta';
import { dnsLabelProblems, dnsSubdomainProblems, type NameRule, qualifiedNameProblems } from '#api/names';
import type { ObjectMeta, PodDNSConfig, PodSpec, PodTemplateSpec } from '#api/types';
import type { Field } from '../validation/field.ts';
import { ipProblems, MAX_INT32 } from '../validation/formats.ts';
import { checkLabels } from '../validation/selectors.ts';
import { checkContainers } from './containers.ts';
import { checkPlacement } from './placement.ts';
import { checkPodClaims, checkPodLevelResources, checkResources } from './resources.ts';
import { checkPodSecurity } from './security.ts';
import { checkVolumes } from './volumes.ts';

export const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';
const DELETION_COST_ANNOTATION = 'controller.kubernetes.io/pod-deletion-cost';

const searchDomainProblems: NameRule = (domain) =>
  domain === '.' ? [] : dnsSubdomainProblems(domain.replace(/\.$/, '').replaceAll('_', 'a'));

/** The limits are those of the resolvers that read resolv.conf. */
function checkDnsConfig(config: Field<PodDNSConfig>): void {
  config.at('nameservers').must(({ length }) => length <= 3, 'must not have more than 3 nameservers');
  config.at('nameservers').each((address) => address.is(ipProblems));
  const searches = config.at('searches');
  searches.must(({ length }) => length <= 32, 'must not have more than 32 search paths');
  searches.must((domains) => domains.join(' ').length <= 2048, 'must not have more than 2048 characters in all');
  searches.each((domain) => domain.is(searchDomainProblems));
  config.at('options').each((option) => option.holding(option.value.name).required('must not be empty'));
}

function checkNaming(spec: Field<PodSpec>): void {
  spec.at('hostname').is(dnsLabelProblems);
  spec.at('subdomain').is(dnsLabelProblems);
  spec.at('hostAliases').each((alias) => {
    alias.at('ip').is(ipProblems);
    alias.at('hostnames').each((name) => name.is(dnsSubdomainProblems));
  });
  spec.at('dnsPolicy').oneOf('ClusterFirstWithHostNet', 'ClusterFirst', 'Default', 'None');
  spec.at('dnsConfig').ifSet(checkDnsConfig);
  if (spec.value.dnsPolicy !== 'None') return;
  const detail = 'must be provided when `dnsPolicy` is None';
  spec
    .at('dnsConfig')
    .required(detail)
    .ifSet((config) => config.at('nameservers').required(detail));
}

export function checkPodSpec(spec: Field<PodSpec>): void {
  checkContainers(spec, checkVolumes(spec.at('volumes')));
  checkPodClaims(spec.at('resourceClaims'));
  checkPodSecurity(spec);
  checkPlacement(spec);
  checkNaming(spec);
  spec.at('restartPolicy').oneOf('Always', 'OnFailure', 'Never');
  spec.at('activeDeadlineSeconds').between(1, MAX_INT32);
  spec.at('readinessGates').each((gate) => gate.at('conditionType').is(qualifiedNameProblems));
  for (const reference of ['serviceAccountName', 'nodeName', 'priorityClassName', 'runtimeClassName'] as const) {
    spec.at(reference).is(dnsSubdomainProblems);
  }
  spec.at('resources').ifSet((resources) => checkPodLevelResources(spec, resources));
  spec.at('overhead').ifSet((overhead) => checkResources(overhead.holding({ limits: overhead.value })));
}

export function checkPodAnnotations(annotations: Field<ObjectMeta['annotations']>, spec: PodSpec): void {
  const annotation = (key: string): Field<string | undefined> =>
    annotations.child(`[${key}]`, lookUp(annotations.value, key));
  if (annotations.value === undefined) return;
  annotation(MIRROR_ANNOTATION).must(() => spec.nodeName, 'must set spec.nodeName if mirror pod annotation is set');
  annotation(DELETION_COST_ANNOTATION).must(
    (cost) => /^(?:0|-\d+|[1-9]\d*)$/.test(cost) && Number(cost) === (Number(cost) | 0),
    'must be a 32bit integer',
  );
}

export function checkPodTemplate(template: Field<PodTemplateSpec>): void {
  const { metadata, spec } = template.value;
  const annotations = template.child('annotations', metadata?.annotations);
  checkLabels(template.child('labels', metadata?.labels));
  annotations.reportFrom(annotationErrors);
  checkPodAnnotations(annotations, spec);
  checkPodSpec(template.at('spec'));
  template.at('spec').at('ephemeralContainers').absent('ephemeral containers not allowed in pod template');
}
