import { RuntimeClass } from '#api/kinds';
import { dnsLabelProblems } from '#api/names';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn } from '../columns.ts';
import { checkToleration, tolerationIdentity } from '../pod-spec/placement.ts';
import { checkResources } from '../pod-spec/resources.ts';
import { checking } from '../validation/field.ts';
import { checkLabels } from '../validation/selectors.ts';

export const runtimeClasses = defineResource(RuntimeClass, {
  createOnUpdate: true,
  updateNeedsVersion: true,
  validate: checking((runtime) => {
    runtime.at('handler').is(dnsLabelProblems);
    checkResources(runtime.child('overhead', { limits: runtime.value.overhead?.podFixed }));
    checkLabels(runtime.at('scheduling').at('nodeSelector'));
    const tolerations = runtime.at('scheduling').at('tolerations');
    tolerations.child('tolerations', tolerations.value).each(checkToleration);
    const seen = new Set<string>();
    tolerations.each((each) => each.holding(tolerationIdentity(each.value)).unique(seen));
  }),
  immutable: ['handler'],
  columns: [textColumn('Handler', ({ handler }) => handler), ageColumn],
});
