import { isObject } from '#api/json-value';
import { formatPath } from '#api/schema/normalize';

type Path = (string | number)[];

/** One change to one place in an object. */
export interface Edit {
  /** Such as `spec.replicas = -1`. */
  readonly title: string;
  readonly path: Path;
  /** Undefined removes what is there. */
  readonly value: unknown;
}

const QUANTITY = /^\d[\d.]*(?:m|[KMGT]i)?$/;

/** Most are wrong wherever they are put. The rest are right, and so find out which fields may change. */
function replacementsOf(value: unknown): unknown[] {
  if (typeof value === 'boolean') return [!value];
  if (typeof value === 'number') return [-1, 0, value + 1, 100_001];
  if (typeof value === 'string')
    return QUANTITY.test(value) ? ['-1', '0', '1500m', '64Gi'] : ['other', '../Not valid!'];
  if (Array.isArray(value)) return [[...value, value[0]]];
  return [{}];
}

/** Every removal and replacement of every part. */
export function editsOf(value: unknown, path: Path = []): Edit[] {
  const parts: [string | number, unknown][] = Array.isArray(value)
    ? [...value.entries()]
    : isObject(value)
      ? Object.entries(value)
      : [];
  return parts.flatMap(([step, part]) => {
    const place = [...path, step];
    if (place.length === 1 && (step === 'apiVersion' || step === 'kind')) return [];
    // Taking out a list's only item would repeat the removal of the list.
    const removal = Array.isArray(value) && value.length === 1 ? [] : [undefined];
    const here = [...removal, ...replacementsOf(part)].map((replacement) => {
      const shown =
        replacement === undefined
          ? 'removed'
          : Array.isArray(replacement)
            ? 'repeated'
            : `= ${JSON.stringify(replacement)}`;
      return { title: `${formatPath(place)} ${shown}`, path: place, value: replacement };
    });
    return [...here, ...editsOf(part, place)];
  });
}

export function edited<T>(whole: T, { path: [step, ...rest], value }: Pick<Edit, 'path' | 'value'>): T {
  if (step === undefined) return value as T;
  const part = edited((whole as Record<string | number, unknown> | undefined)?.[step], { path: rest, value });
  if (typeof step === 'string') return { ...whole, [step]: part };
  return (whole as unknown[]).toSpliced(step, 1, ...(part === undefined ? [] : [part])) as T;
}
