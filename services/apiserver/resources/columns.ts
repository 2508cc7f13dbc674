import { formatAge } from '#api/age';
import type { KubeObject } from '#api/kind';
import { formatLabelSelector, type Labels } from '#api/label-selector';
import type { LabelSelector, PodSpec } from '#api/types';
import type { Column } from '../registry/definition.ts';

export const NONE = '<none>';
export const UNSET = '<unset>';

export const textColumn = <T>(name: string, cell: Column<T>['cell']): Column<T> => ({ name, type: 'string', cell });

export function countColumn<T>(name: string, count: (object: T) => number | undefined): Column<T> {
  return { name, type: 'integer', cell: (object) => count(object) ?? 0 };
}

export const wideColumn = <T>(name: string, cell: Column<T>['cell']): Column<T> => ({
  ...textColumn(name, cell),
  wide: true,
});

export const ageOf = (time: string | undefined, nowMs: number): string =>
  time ? formatAge(nowMs - Date.parse(time)) : '<unknown>';

export const ageColumn = textColumn<KubeObject>('Age', ({ metadata }, nowMs) =>
  ageOf(metadata.creationTimestamp, nowMs),
);

export const countKeys = (map: object | undefined): number => Object.keys(map ?? {}).length;

export const showSelector = (selector: LabelSelector | undefined): string =>
  formatLabelSelector(selector ?? {}) || NONE;

export const showLabels = (matchLabels: Labels | undefined): string => showSelector({ matchLabels });

export const showFlag = (flag: boolean | undefined): string => (flag === undefined ? UNSET : flag ? 'True' : 'False');

/** `a,b,c + 2 more...` */
export function showFirstThree(items: readonly string[]): string {
  const shown = items.slice(0, 3).join(',');
  return items.length > 3 ? `${shown} + ${items.length - 3} more...` : shown;
}

export function containerColumns<T>(podSpecOf: (object: T) => PodSpec | undefined): Column<T>[] {
  const listing = (key: 'name' | 'image') => (object: T) =>
    (podSpecOf(object)?.containers ?? []).map((container) => container[key]).join(',');
  return [wideColumn('Containers', listing('name')), wideColumn('Images', listing('image'))];
}
