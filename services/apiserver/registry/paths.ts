import { isObject, type JsonObject, setOwn } from '#api/json-value';
import { lookUp } from '#api/meta';

/** The value at a dotted path such as `spec.replicas`, or undefined. */
export function valueAt(object: object, path: string): unknown {
  return path.split('.').reduce<unknown>((value, step) => (isObject(value) ? lookUp(value, step) : undefined), object);
}

/** Makes the objects on the way that are missing. */
export function setValueAt(object: object, path: string, value: unknown): void {
  const [step = '', ...rest] = path.split('.');
  const holder = object as JsonObject;
  if (rest.length === 0) return setOwn(holder, step, value);
  const child = lookUp(holder, step);
  const next = isObject(child) ? child : {};
  setOwn(holder, step, next);
  setValueAt(next, rest.join('.'), value);
}
