import { IngressClass } from '#api/kinds';
import { dnsLabelProblems } from '#api/names';
import type { IngressClassParametersReference } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, NONE, textColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';
import { domainPathProblems } from '../validation/formats.ts';
import { checkTypedReference } from './ingress.ts';

function checkParameters(parameters: Field<IngressClassParametersReference>): void {
  checkTypedReference(parameters);
  parameters.at('scope').oneOf('Cluster', 'Namespace');
  const { scope, namespace } = parameters.value;
  if (scope === 'Cluster') parameters.at('namespace').absent("`parameters.scope` is set to 'Cluster'");
  if (scope !== 'Namespace') return;
  if (namespace === undefined) parameters.at('namespace').missing("`parameters.scope` is set to 'Namespace'");
  parameters.at('namespace').is(dnsLabelProblems);
}

export const ingressClasses = defineResource(IngressClass, {
  generation: true,
  applyDefaults({ spec }) {
    if (spec.parameters) spec.parameters.scope ??= 'Cluster';
  },
  validate: checking((ingressClass) => {
    const spec = ingressClass.at('spec');
    spec.at('controller').required().maxBytes(250).is(domainPathProblems);
    spec.at('parameters').ifSet(checkParameters);
  }),
  immutable: ['spec.controller'],
  columns: [
    textColumn('Controller', ({ spec }) => spec.controller ?? ''),
    textColumn('Parameters', ({ spec: { parameters: to } }) =>
      to ? `${to.kind}${to.apiGroup ? `.${to.apiGroup}` : ''}/${to.name}` : NONE,
    ),
    ageColumn,
  ],
});
