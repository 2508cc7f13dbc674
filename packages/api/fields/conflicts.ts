import type { ManagedFieldsEntry } from '#api/types';
import { ApiError } from '../errors.ts';
import { describePaths, type Fields, intersection } from './field-set.ts';
import { fieldsOf } from './managers.ts';

/** Throws when other managers own any of the fields that an apply would change. */
export function checkConflicts(others: ManagedFieldsEntry[], written: Fields): void {
  const conflicts = others
    .map((entry) => ({ owner: describeOwner(entry), paths: describePaths(intersection(fieldsOf(entry), written)) }))
    .filter(({ paths }) => paths.length > 0)
    .sort((a, b) => (a.owner < b.owner ? -1 : 1));
  const causes = conflicts.flatMap(({ owner, paths }) =>
    paths.map((field) => ({ reason: 'FieldManagerConflict', message: `conflict with ${owner}`, field })),
  );
  const [first] = causes;
  if (!first) return;
  const lines = conflicts.flatMap(({ owner, paths }) => [
    `conflicts with ${owner}:`,
    ...paths.map((path) => `- ${path}`),
  ]);
  const summary =
    causes.length === 1
      ? `1 conflict: ${first.message}: ${first.field}`
      : `${causes.length} conflicts: ${lines.join('\n')}`;
  throw new ApiError(409, 'Conflict', `Apply failed with ${summary}`, { causes });
}

function describeOwner({ manager = '', operation, apiVersion, subresource }: ManagedFieldsEntry): string {
  const through = subresource ? ` with subresource "${subresource}"` : '';
  return `${JSON.stringify(manager)}${through}${operation === 'Update' ? ` using ${apiVersion}` : ''}`;
}
