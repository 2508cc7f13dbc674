import { PodTemplate } from '#api/kinds';
import { defineResource } from '../../registry/definition.ts';
import { containerColumns, showLabels, textColumn } from '../columns.ts';
import { applyPodSpecDefaults } from '../pod-spec/defaults.ts';
import { checkPodTemplate } from '../pod-spec/spec.ts';
import { podSpecWarnings } from '../pod-spec/warnings.ts';
import { checking } from '../validation/field.ts';

export const podTemplates = defineResource(PodTemplate, {
  generation: true,
  returnsDeleted: true,
  applyDefaults: ({ template }) => applyPodSpecDefaults(template.spec),
  validate: checking((object) => checkPodTemplate(object.at('template'))),
  warnings: ({ template }) => podSpecWarnings(template.spec, 'template.spec'),
  columns: [
    ...containerColumns(({ template }: PodTemplate) => template.spec).map((column) => ({ ...column, wide: false })),
    textColumn('Pod Labels', ({ template }) => showLabels(template.metadata?.labels)),
  ],
});
