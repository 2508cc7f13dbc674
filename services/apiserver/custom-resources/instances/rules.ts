// A schema's `x-kubernetes-validations`: rules in CEL about `self` and, on an update, `oldSelf`.
import { sameJson } from '#api/equal';
import type { FieldError } from '#api/field-error';
import { remember } from '#api/remember';
import type { JSONSchemaProps, ValidationRule } from '#api/types';
import { type Budget, CelError, CostError } from '../../cel/budget.ts';
import { compileExpression, type Program } from '../../cel/compile.ts';
import { fromJson, typeOfSchema } from '../../cel/json.ts';
import { type CelType, named } from '../../cel/types.ts';
import { optional, type Value } from '../../cel/values.ts';
import { keysOfPath } from '../json-path.ts';
import { childOf, someSchema } from '../json-schema.ts';
import { below, type Place, placesIn } from './walk.ts';

const MAX_ERRORS = 200;
const MAX_MESSAGE_BYTES = 5 * 1024;

export const ERROR_TYPES: Record<string, FieldError['type']> = {
  FieldValueDuplicate: 'Duplicate',
  FieldValueForbidden: 'Forbidden',
  FieldValueInvalid: 'Invalid',
  FieldValueRequired: 'Required',
};

const types = new WeakMap<JSONSchemaProps, CelType>();
const programs = new WeakMap<ValidationRule, { rule: Program; message: Program | undefined }>();
const schemasWithRules = new WeakMap<JSONSchemaProps, boolean>();

export const hasRules = (schema: JSONSchemaProps): boolean =>
  remember(schemasWithRules, schema, () => someSchema(schema, (each) => each['x-kubernetes-validations']));

export const selfTypeOf = (schema: JSONSchemaProps, isRoot: boolean): CelType =>
  remember(types, schema, () => typeOfSchema(schema, isRoot || undefined));

export function compileForRule(source: string, { optionalOldSelf }: ValidationRule, self: CelType): Program {
  return compileExpression(source, { self, oldSelf: optionalOldSelf ? named('optional', self) : self });
}

const inMap = (path: string, key: string): string => `${path}[${key}]`;

/** Adds to `errors`, and throws a CostError when the budget runs out. */
export function checkRules(place: Place, budget: Budget, errors: FieldError[], isUnchanged = false): void {
  const { schema, value, old } = place;
  if (value === null || errors.length >= MAX_ERRORS || !hasRules(schema)) return;
  const unchanged = isUnchanged || (old !== undefined && sameJson(value, old));
  const rules = schema['x-kubernetes-validations'] ?? [];
  if (rules.length > 0) errors.push(...errorsOfRules(place, rules, unchanged, budget));
  for (const child of placesIn(place, inMap)) checkRules(child, budget, errors, unchanged);
}

function errorsOfRules(place: Place, rules: ValidationRule[], isUnchanged: boolean, budget: Budget): FieldError[] {
  const type = selfTypeOf(place.schema, place.path === '');
  const self = fromJson(place.value, type);
  const old = place.old === undefined || place.old === null ? undefined : fromJson(place.old, type);
  return rules.flatMap((rule) => {
    const compiled = remember(programs, rule, () => ({
      rule: compileForRule(rule.rule, rule, type),
      message: rule.messageExpression ? compileForRule(rule.messageExpression, rule, type) : undefined,
    }));
    const isTransition = compiled.rule.reads('oldSelf');
    if (isTransition ? old === undefined && !rule.optionalOldSelf : isUnchanged) return [];
    const variables = { self, oldSelf: rule.optionalOldSelf ? optional(old) : old };
    const verdict = attempt(compiled.rule, variables, budget);
    if (verdict === true) return [];
    const text = (rule.message || rule.rule).trim();
    if (verdict instanceof CelError) {
      return [
        {
          type: 'Invalid',
          path: place.path,
          value: place.schema.type,
          detail: `${verdict.message} evaluating rule: ${text}`,
        },
      ];
    }
    const message = compiled.message && attempt(compiled.message, variables, budget);
    return [
      failureOf(rule, place, isShowable(message) ? message.trim() : rule.message ? text : `failed rule: ${text}`),
    ];
  });
}

function attempt(program: Program, variables: Record<string, Value | undefined>, budget: Budget): Value | CelError {
  try {
    return program.evaluate(variables, budget);
  } catch (error) {
    if (error instanceof CelError && !(error instanceof CostError)) return error;
    throw error;
  }
}

function isShowable(message: unknown): message is string {
  return (
    typeof message === 'string' &&
    message.trim() !== '' &&
    message.length <= MAX_MESSAGE_BYTES &&
    !message.trim().includes('\n')
  );
}

function failureOf(
  { reason = 'FieldValueInvalid', fieldPath = '' }: ValidationRule,
  place: Place,
  detail: string,
): FieldError {
  const type = ERROR_TYPES[reason] ?? 'Invalid';
  const showsValue = type === 'Invalid' || type === 'Duplicate';
  const path = followFieldPath(place, fieldPath)?.path ?? place.path;
  return {
    type,
    path,
    value: showsValue ? (place.schema.type ?? '') : undefined,
    detail: type === 'Duplicate' ? undefined : detail,
  };
}

/** Where a path such as `.spec.labels['app']` leads, or undefined if the schema has no such place. */
export function followFieldPath(
  from: Pick<Place, 'schema' | 'path'>,
  fieldPath: string,
): Pick<Place, 'schema' | 'path'> | undefined {
  return keysOfPath(fieldPath)?.reduce<typeof from | undefined>((at, key) => {
    const schema = at && childOf(at.schema, key);
    return at && schema && { schema, path: (at.schema.properties ? below : inMap)(at.path, key) };
  }, from);
}
