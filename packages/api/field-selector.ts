import { badRequest } from './errors.ts';

export interface FieldRequirement {
  readonly field: string;
  readonly value: string;
  readonly equal: boolean;
}

/** A backslash escapes a comma, an equals sign or itself. */
const TERM = /(?:\\.?|[^\\,])+/gs;
const COMPARISON = /^([^!=]*)(!=|==|=)(.*)$/s;

export function parseFieldSelector(text: string): FieldRequirement[] {
  return (text.match(TERM) ?? []).map((term) => {
    const [, field, sign, value = ''] = COMPARISON.exec(term) ?? [];
    if (field === undefined) throw badRequest(`invalid selector: '${text}'; can't understand '${term}'`);
    return { field, equal: sign !== '!=', value: value.replace(/\\(.)/gs, '$1') };
  });
}

/** The one value that the selector allows for a field, if it pins it. */
export const pinnedValue = (requirements: readonly FieldRequirement[], field: string): string | undefined =>
  requirements.find((requirement) => requirement.equal && requirement.field === field)?.value;
