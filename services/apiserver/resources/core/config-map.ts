import { sameJson } from '#api/equal';
import { fieldError } from '#api/field-error';
import { ConfigMap } from '#api/kinds';
import { lookUp } from '#api/meta';
import { dataKeyProblems } from '#api/names';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, countKeys, textColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';

export const MAX_DATA_BYTES = 1024 * 1024;

/** Checks the keys, and gives the size of the values. */
export function checkData(data: Field<Record<string, string> | undefined>, encoding: 'utf8' | 'base64'): number {
  let bytes = 0;
  data.eachEntry((entry, key) => {
    entry.holding(key).is(dataKeyProblems);
    bytes += Buffer.byteLength(entry.value, encoding);
  });
  return bytes;
}

/** Kubelets need not watch what is marked immutable, so the mark can never be taken off. */
export function checkFrozen<T extends { immutable?: boolean }>(
  object: Field<T>,
  before: T | undefined,
  keys: (keyof T & string)[],
): void {
  if (!before?.immutable) return;
  for (const key of ['immutable' as const, ...keys]) {
    if (!sameJson(object.value[key], before[key]))
      object.child(key).forbidden('field is immutable when `immutable` is set');
  }
}

export const configMaps = defineResource(ConfigMap, {
  shortNames: ['cm'],
  validate: checking((map, before) => {
    const bytes = checkData(map.at('data'), 'utf8') + checkData(map.at('binaryData'), 'base64');
    if (bytes > MAX_DATA_BYTES) map.report(fieldError.tooLong('[]', MAX_DATA_BYTES));
    map.at('data').eachEntry((entry, key) => {
      if (lookUp(map.value.binaryData, key) !== undefined)
        entry.holding(key).invalid('duplicate of key present in binaryData');
    });
    checkFrozen(map, before, ['data', 'binaryData']);
  }),
  columns: [textColumn('Data', ({ data, binaryData }) => countKeys(data) + countKeys(binaryData)), ageColumn],
});
