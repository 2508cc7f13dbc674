import { isObject, type JsonObject, setOwn } from '../json-value.ts';
import { lookUp } from '../meta.ts';

/** Applies a JSON merge patch (RFC 7386). The result shares its unchanged parts with the inputs. */
export function applyMergePatch(object: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const result: JsonObject = isObject(object) ? { ...object } : {};
  for (const key in patch) {
    if (patch[key] === null) delete result[key];
    else setOwn(result, key, applyMergePatch(lookUp(result, key), patch[key]));
  }
  return result;
}
