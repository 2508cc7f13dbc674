import { type FieldError, fieldError } from '#api/field-error';
import type { JSONSchemaProps } from '#api/types';
import { Budget, CostError, REQUEST_COST_LIMIT } from '../../cel/budget.ts';
import { constraintErrors } from './constraints.ts';
import { checkRules, hasRules } from './rules.ts';
import type { Place } from './walk.ts';

/** Rules may take for granted that values have their types and are within their sizes. */
const STOPS_RULES: FieldError['type'][] = ['NotSupported', 'Required', 'TooLong', 'TooMany', 'TypeInvalid'];
const RULES_SKIPPED =
  'some validation rules were not checked because the object was invalid; correct the existing errors to complete validation';

/** What is wrong with a value by a schema's constraints and rules. */
export function errorsAt(place: Place, budget = new Budget()): FieldError[] {
  const errors: FieldError[] = [];
  try {
    budget.startExpression(REQUEST_COST_LIMIT);
    errors.push(...constraintErrors(place, budget));
    if (!errors.some(({ type }) => STOPS_RULES.includes(type))) checkRules(place, budget, errors);
    else if (hasRules(place.schema)) errors.push(fieldError.invalid('', null, RULES_SKIPPED));
  } catch (error) {
    if (!(error instanceof CostError)) throw error;
    errors.push(fieldError.invalid(place.path, place.schema.type, error.message));
  }
  // That is how upstream names the object as a whole.
  return errors.map((error) => (error.path === '' ? { ...error, path: '<nil>' } : error));
}

export function instanceErrors(schema: JSONSchemaProps, value: object, old: object | undefined): FieldError[] {
  return errorsAt({ schema, value, old, path: '' });
}
