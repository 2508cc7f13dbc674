import { lookUp } from '#api/meta';
import type { Job, Pod } from '#api/types';
import { range } from '../../numbers.ts';

export const COMPLETION_INDEX = 'batch.kubernetes.io/job-completion-index';

/** Reads `1,3-5`, up to but not including `limit`. */
export function parseIndexes(text: string | undefined, limit: number): Set<number> {
  const runs = text ? text.split(',').map((run) => run.split('-').map(Number)) : [];
  return new Set(
    runs.flatMap(([first = 0, last = first]) => range(Math.min(last + 1, limit) - first).map((at) => first + at)),
  );
}

export function formatIndexes(indexes: ReadonlySet<number>): string {
  const firsts = [...indexes].filter((index) => !indexes.has(index - 1)).sort((one, other) => one - other);
  const runs = firsts.map((first) => {
    let last = first;
    while (indexes.has(last + 1)) last++;
    return last === first ? `${first}` : `${first}${last === first + 1 ? ',' : '-'}${last}`;
  });
  return runs.join(',');
}

export const isIndexed = ({ spec }: Job): boolean => spec.completionMode === 'Indexed';

/** Undefined unless the Job has indexes and the pod's is one of them. */
export function indexOf(job: Job, { metadata }: Pod): number | undefined {
  const index = Number(lookUp(metadata.annotations, COMPLETION_INDEX));
  return isIndexed(job) && Number.isInteger(index) && index >= 0 && index < (job.spec.completions ?? 0)
    ? index
    : undefined;
}
