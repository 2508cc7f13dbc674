import { sameJson } from '#api/equal';
import { type FieldError, fieldError } from '#api/field-error';
import type { NameRule } from '#api/names';
import type { WriteContext } from '../../registry/definition.ts';

/** A body can hold a million faults. One is enough to refuse it. */
const MAX_FIELD_ERRORS = 200;

/**
 * A value and its place in the object that is being validated. A rule that finds a fault records it under that place.
 * Rules pass over a value that is not set, so `required` comes first where one must be.
 */
export class Field<T> {
  readonly value: T;
  private readonly errors: FieldError[];
  private readonly parent: Field<unknown> | undefined;
  private readonly step: string | number;

  constructor(value: T, errors: FieldError[], parent?: Field<unknown>, step: string | number = '') {
    this.value = value;
    this.errors = errors;
    this.parent = parent;
    this.step = step;
  }

  /** Put together only for a fault, so a valid object costs no strings. */
  get path(): string {
    const above = this.parent?.path ?? '';
    if (typeof this.step === 'number') return `${above}[${this.step}]`;
    return above === '' || this.step.startsWith('[') ? above + this.step : `${above}.${this.step}`;
  }

  /** In the whole object, so far. */
  get faultCount(): number {
    return this.errors.length;
  }

  // Moving about.

  at<O extends object, K extends keyof O & string>(this: Field<O>, key: K): Field<O[K]>;
  at<O extends object, K extends keyof O & string>(this: Field<O | undefined>, key: K): Field<O[K] | undefined>;
  at(key: string): Field<unknown> {
    return this.child(key, (this.value as Record<string, unknown> | undefined)?.[key]);
  }

  /** A place below this one that need not exist. Clients know some faults by paths that are not quite the field's. */
  child<V = undefined>(step: string | number, value?: V): Field<V> {
    return new Field(value as V, this.errors, this, step);
  }

  /** The same place with another value. */
  holding<V>(value: V): Field<V> {
    return new Field(value, this.errors, this.parent, this.step);
  }

  or<V>(this: Field<V | undefined>, fallback: V): Field<V> {
    return this.holding(this.value ?? fallback);
  }

  ifSet<V>(this: Field<V | undefined>, check: (field: Field<V>) => unknown): void {
    if (this.value !== undefined) check(this as Field<V>);
  }

  each<V>(this: Field<readonly V[] | undefined>, check: (item: Field<V>, index: number) => unknown): void {
    this.value?.forEach((item, index) => check(this.child(index, item), index));
  }

  eachEntry<V>(this: Field<Record<string, V> | undefined>, check: (entry: Field<V>, key: string) => unknown): void {
    for (const key in this.value) check(this.child(`[${key}]`, this.value[key] as V), key);
  }

  // Recording a fault.

  report(...errors: FieldError[]): void {
    if (this.errors.length < MAX_FIELD_ERRORS) this.errors.push(...errors);
  }

  /** Takes the faults from a check that wants the path, and so is worth calling only for a value that is set. */
  reportFrom<V>(this: Field<V | undefined>, check: (value: V, path: string) => FieldError[]): void {
    if (this.value !== undefined) for (const error of check(this.value, this.path)) this.report(error);
  }

  invalid(detail: string): void {
    this.report(fieldError.invalid(this.path, this.value, detail));
  }

  missing(detail?: string): void {
    this.report(fieldError.required(this.path, detail));
  }

  forbidden(detail: string): void {
    this.report(fieldError.forbidden(this.path, detail));
  }

  duplicate(): void {
    this.report(fieldError.duplicate(this.path, this.value));
  }

  notFound(): void {
    this.report(fieldError.notFound(this.path, this.value));
  }

  // Rules.

  /** Rules that follow pass over an empty value, so that it is reported once. */
  required(detail?: string): Field<T | undefined> {
    if (!isEmpty(this.value)) return this;
    this.missing(detail);
    return this.holding(undefined);
  }

  absent(detail: string): void {
    if (this.value !== undefined) this.forbidden(detail);
  }

  must<V>(this: Field<V | undefined>, holds: (value: V) => unknown, detail: string): void {
    if (this.value !== undefined && !holds(this.value)) this.invalid(detail);
  }

  is(this: Field<string | undefined>, rule: NameRule): Field<string | undefined> {
    if (this.value !== undefined) for (const problem of rule(this.value)) this.invalid(problem);
    return this;
  }

  oneOf(this: Field<string | undefined>, ...choices: string[]): void {
    if (this.value === undefined || choices.includes(this.value)) return;
    this.report(fieldError.notSupported(this.path, this.value, choices));
  }

  atLeast(this: Field<number | undefined>, min: number): void {
    if (this.value !== undefined && this.value < min) this.invalid(`must be greater than or equal to ${min}`);
  }

  between(this: Field<number | undefined>, min: number, max: number): void {
    if (this.value === undefined || (this.value >= min && this.value <= max)) return;
    this.invalid(`must be between ${min} and ${max}, inclusive`);
  }

  maxBytes(this: Field<string | undefined>, max: number): Field<string | undefined> {
    if (Buffer.byteLength(this.value ?? '') > max) this.report(fieldError.tooLong(this.path, max));
    return this;
  }

  maxItems<V>(this: Field<readonly V[] | undefined>, max: number): Field<readonly V[] | undefined> {
    if (this.value === undefined || this.value.length <= max) return this;
    this.report(fieldError.tooMany(this.path, this.value.length, max));
    return this.holding(undefined);
  }

  /** Adds the value to `seen`. */
  unique<V>(this: Field<V | undefined>, seen: Set<V>): void {
    if (this.value === undefined) return;
    if (seen.has(this.value)) this.duplicate();
    seen.add(this.value);
  }

  unchanged(before: unknown, detail = 'field is immutable'): void {
    if (!sameJson(this.value, before)) this.invalid(detail);
  }

  /** For a union whose members are fields. Gives the one that is set, the first if several are. */
  oneMember<O extends object, K extends keyof O & string>(
    this: Field<O>,
    members: readonly K[],
    what: string,
  ): K | undefined {
    const [first, ...others] = members.filter((member) => this.value[member] !== undefined);
    if (first === undefined) this.missing(`must specify a ${what}`);
    for (const other of others) this.child(other).forbidden(`may not specify more than 1 ${what}`);
    return first;
  }
}

const isEmpty = (value: unknown): boolean =>
  value === undefined || value === '' || value === 0 || (Array.isArray(value) && value.length === 0);

/** Turns a check of fields into a kind's `validate`. */
export function checking<T, Before>(
  check: (object: Field<T>, before: Before, context: WriteContext) => unknown,
): (object: T, before: Before, context: WriteContext) => FieldError[] {
  return (object, before, context) => faultsOf(object, (field) => check(field, before, context));
}

export function faultsOf<T>(object: T, check: (field: Field<T>) => unknown): FieldError[] {
  const errors: FieldError[] = [];
  check(new Field(object, errors));
  return errors;
}
