import { isObject } from '#api/json-value';
import { ControllerRevision } from '#api/kinds';
import { controllerOf } from '#api/meta';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, NONE, textColumn } from '../columns.ts';
import { checking } from '../validation/field.ts';

function showController(revision: ControllerRevision): string {
  const owner = controllerOf(revision);
  if (!owner) return NONE;
  const group = owner.apiVersion.includes('/') ? `.${owner.apiVersion.split('/')[0]}` : '';
  return `${owner.kind.toLowerCase()}${group}/${owner.name}`;
}

export const controllerRevisions = defineResource(ControllerRevision, {
  validate: checking((revision) => {
    if (!isObject(revision.value.data)) revision.at('data').missing('data must be a JSON object');
    revision.at('revision').atLeast(0);
  }),
  immutable: ['data'],
  columns: [textColumn('Controller', showController), textColumn('Revision', ({ revision }) => revision), ageColumn],
});
