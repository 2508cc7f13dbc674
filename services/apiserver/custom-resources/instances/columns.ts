import { formatAge } from '#api/age';
import { stringifyJson } from '#api/codec/json';
import type { KubeObject } from '#api/kind';
import type { CustomResourceColumnDefinition } from '#api/types';
import type { Column } from '../../registry/definition.ts';
import { parseJsonPath } from '../json-path.ts';

const AGE: CustomResourceColumnDefinition = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };

function cellOf(value: unknown, type: string, nowMs: number): string | number | boolean | null {
  if (value === undefined || value === null) return null;
  if (type === 'string') return typeof value === 'string' ? value : stringifyJson(value);
  if (type === 'boolean') return typeof value === 'boolean' ? value : null;
  if (type === 'date') {
    if (typeof value !== 'string') return null;
    return Number.isNaN(Date.parse(value)) ? '<invalid>' : formatAge(nowMs - Date.parse(value));
  }
  if (typeof value !== 'number' && typeof value !== 'bigint') return null;
  return type === 'integer' ? Math.trunc(Number(value)) : Number(value);
}

/** A column shows the first value that its path finds. */
export function printerColumns(definitions: CustomResourceColumnDefinition[] = [AGE]): Column<KubeObject>[] {
  return definitions.map(({ name, type, format, description, priority = 0, jsonPath }) => {
    const find = parseJsonPath(jsonPath);
    return {
      name,
      type: type as Column<KubeObject>['type'],
      format,
      description: description ?? `Custom resource definition column (in JSONPath format): ${jsonPath}`,
      wide: priority > 0,
      cell: (object, nowMs) => cellOf(find?.(object)[0], type, nowMs),
    };
  });
}
