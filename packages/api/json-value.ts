// Plain JSON values whose keys come from users, and so may be `__proto__` or `constructor`.
import { badRequest, tooLarge } from './errors.ts';

export type JsonObject = Record<string, unknown>;

/** Far below the depth at which `JSON.stringify` and the walks over objects would overflow the stack. */
export const MAX_NESTING = 500;
/** Each costs microseconds in every walk, and a body of the largest size could hold over a million. */
const MAX_VALUES = 150_000;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function setOwn(object: JsonObject, key: string, value: unknown): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export function isEmptyObject(object: object): boolean {
  for (const _ in object) return false;
  return true;
}

/** Several times faster than `structuredClone` on objects of this size. */
export function cloneJson<T>(value: T): T {
  if (Array.isArray(value)) return value.map(cloneJson) as T;
  if (!isObject(value)) return value;
  const copy: JsonObject = {};
  for (const key in value) setOwn(copy, key, cloneJson(value[key]));
  return copy as T;
}

export function tooDeep(): Error {
  return badRequest(`the object is nested more than ${MAX_NESTING} levels deep`);
}

/** Refuses a value that is nested too deeply or has too many parts. */
export function checkSize(value: unknown): void {
  if (countValues(value, 0) > MAX_VALUES) throw tooLarge(`an object may hold no more than ${MAX_VALUES} values`);
}

function countValues(value: unknown, depth: number): number {
  if (typeof value !== 'object' || value === null) return 1;
  if (depth >= MAX_NESTING) throw tooDeep();
  let count = 1;
  if (Array.isArray(value)) for (const item of value) count += countValues(item, depth + 1);
  else for (const key in value) count += countValues((value as JsonObject)[key], depth + 1);
  return count;
}

/** An integer is a number where that is exact, a bigint up to 64 bits, and beyond that a float, as it is in Go. */
export function fromInteger(integer: bigint): number | bigint {
  const number = Number(integer);
  return Number.isSafeInteger(number) || BigInt.asIntN(64, integer) !== integer ? number : integer;
}

/** The name of a value's type in JSON Schema, for messages. */
export function jsonTypeOf(value: unknown): string {
  if (value === null || value === undefined) return 'null';
  if (Array.isArray(value)) return 'array';
  return typeof value === 'bigint' || Number.isSafeInteger(value) ? 'integer' : typeof value;
}
