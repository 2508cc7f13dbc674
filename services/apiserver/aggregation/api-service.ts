import { findCondition, withCondition } from '#api/conditions';
import { APIService } from '#api/kinds';
import { dns1035LabelProblems, dnsSubdomainProblems, pathSegmentProblems } from '#api/names';
import { defineResource, type WriteContext } from '../registry/definition.ts';
import { ageColumn, textColumn } from '../resources/columns.ts';
import { checking } from '../resources/validation/field.ts';
import { checkPort } from '../resources/validation/formats.ts';

export const apiServiceName = ({ group = '', version = '' }: { group?: string; version?: string }): string =>
  `${version}.${group}`;

const LOCAL = { type: 'Available', status: 'True', reason: 'Local', message: 'Local APIServices are always available' };

function markLocal(apiService: APIService, { nowMs }: WriteContext): void {
  if (!apiService.spec.service)
    apiService.status = { conditions: withCondition(apiService.status.conditions, LOCAL, nowMs) };
}

export const apiServices = defineResource(APIService, {
  categories: ['api-extensions'],
  updateNeedsVersion: true,
  nameProblems: pathSegmentProblems,
  applyDefaults({ spec }) {
    if (spec.service) spec.service.port ??= 443;
  },
  prepareCreate: markLocal,
  prepareUpdate: (apiService, _, context) => markLocal(apiService, context),
  validate: checking((apiService) => {
    const spec = apiService.at('spec');
    const { group, version, service, caBundle } = spec.value;
    const expected = apiServiceName(spec.value);
    apiService
      .at('metadata')
      .at('name')
      .must((name) => name === expected, `must be \`spec.version+"."+spec.group\`: "${expected}"`);
    if (!group && version !== 'v1')
      spec.at('group').missing('only v1 may have an empty group and it better be legacy kube');
    spec.at('group').is(dnsSubdomainProblems);
    spec.at('version').or('').is(dns1035LabelProblems);
    spec.at('groupPriorityMinimum').between(1, 20_000);
    spec.at('versionPriority').between(1, 1000);
    spec
      .at('insecureSkipTLSVerify')
      .must(
        () => service && !caBundle,
        service ? 'may not be true if caBundle is present' : 'local APIs may not have insecureSkipTLSVerify',
      );
    if (!service && caBundle) spec.at('caBundle').holding('[…]').invalid('local APIs may not have a caBundle');
    spec.at('service').ifSet((reference) => {
      reference.at('namespace').required();
      reference.at('name').required();
      checkPort(reference.at('port'));
    });
  }),
  status: {},
  columns: [
    textColumn('Service', ({ spec: { service } }) => (service ? `${service.namespace}/${service.name}` : 'Local')),
    textColumn('Available', ({ status }) => {
      const { status: answer = 'Unknown', reason } = findCondition(status.conditions, 'Available') ?? {};
      return answer === 'True' || !reason ? answer : `${answer} (${reason})`;
    }),
    ageColumn,
  ],
});
