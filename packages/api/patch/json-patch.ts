import { stringifyJson } from '../codec/json.ts';
import { badRequest, tooLarge, unprocessable } from '../errors.ts';
import { sameJson } from '../equal.ts';
import { checkSize, cloneJson, isObject, type JsonObject, setOwn } from '../json-value.ts';
import { lookUp } from '../meta.ts';

const MAX_OPERATIONS = 10_000;
/** Each copy can double the object. */
const MAX_COPIED_BYTES = 3 * 1024 * 1024;
/** Adding or removing an item moves all that follow it, so 10,000 operations on a long list could take seconds. */
const MAX_SHIFTED_ITEMS = 100_000_000;

/** An object or a list, and a key in it that need not exist. */
interface Location {
  holder: JsonObject | unknown[];
  key: string;
}

class PatchFailure extends Error {}

/** Applies a JSON patch (RFC 6902) to a copy. As upstream allows, an index may be negative and `replace` may add. */
export function applyJsonPatch(object: unknown, patch: unknown): unknown {
  if (!Array.isArray(patch) || !patch.every(isObject)) throw badRequest('a JSON patch must be a list of operations');
  if (patch.length > MAX_OPERATIONS) {
    throw tooLarge(`The allowed maximum operations in a JSON patch is ${MAX_OPERATIONS}, got ${patch.length}`);
  }
  const document = new Document(cloneJson(object));
  for (const [index, operation] of patch.entries()) {
    try {
      document.apply(operation);
    } catch (error) {
      if (!(error instanceof PatchFailure)) throw error;
      throw unprocessable(`operation ${index + 1} of the JSON patch failed: ${error.message}`);
    }
  }
  checkSize(document.root.value);
  return document.root.value;
}

class Document {
  /** Holds the document under a key, so that the empty path needs no case of its own. */
  readonly root: { value: unknown };
  #copiedBytes = 0;
  #shiftedItems = 0;

  constructor(value: unknown) {
    this.root = { value };
  }

  apply({ op, path, from, value = null }: JsonObject): void {
    if (op === 'add') this.#add(this.#locate(path), cloneJson(value));
    else if (op === 'remove') this.#remove(this.#locate(path));
    else if (op === 'replace') replace(this.#locate(path), cloneJson(value));
    else if (op === 'move') {
      const moved = this.#remove(this.#locate(from));
      this.#add(this.#locate(path), moved);
    } else if (op === 'copy') this.#add(this.#locate(path), this.#copy(this.#locate(from)));
    else if (op !== 'test') throw new PatchFailure('op must be add, remove, replace, move, copy or test');
    else if (!sameJson(read(this.#locate(path)) ?? null, value)) {
      throw new PatchFailure(`testing value ${stringifyJson(path)} failed`);
    }
  }

  #locate(pointer: unknown): Location {
    if (typeof pointer !== 'string' || !/^(\/|$)/.test(pointer)) throw new PatchFailure('a path must start with /');
    let location: Location = { holder: this.root, key: 'value' };
    for (const token of pointer.split('/').slice(1)) {
      const holder = read(location);
      if (!isObject(holder) && !Array.isArray(holder)) throw new PatchFailure(`doc is missing path: "${pointer}"`);
      location = { holder, key: token.replaceAll('~1', '/').replaceAll('~0', '~') };
    }
    return location;
  }

  #add({ holder, key }: Location, value: unknown): void {
    if (Array.isArray(holder))
      this.#splice(holder, key === '-' ? holder.length : indexIn(key, holder.length + 1), 0, [value]);
    else setOwn(holder, key, value);
  }

  #remove(location: Location): unknown {
    const { holder, key } = location;
    const value = read(location);
    if (value === undefined) throw new PatchFailure(`there is no "${key}" to remove`);
    if (Array.isArray(holder)) this.#splice(holder, indexIn(key, holder.length), 1, []);
    else delete holder[key];
    return value;
  }

  #copy(location: Location): unknown {
    const value = read(location) ?? null;
    // Moves can have made it deeper than any body may be.
    checkSize(value);
    this.#copiedBytes += stringifyJson(value).length;
    if (this.#copiedBytes > MAX_COPIED_BYTES) throw new PatchFailure(`it copies more than ${MAX_COPIED_BYTES} bytes`);
    return cloneJson(value);
  }

  #splice(list: unknown[], index: number, removed: number, added: unknown[]): void {
    this.#shiftedItems += list.length - index;
    if (this.#shiftedItems > MAX_SHIFTED_ITEMS)
      throw new PatchFailure(`it shifts more than ${MAX_SHIFTED_ITEMS} items`);
    list.splice(index, removed, ...added);
  }
}

function read({ holder, key }: Location): unknown {
  return Array.isArray(holder) ? holder[indexIn(key, holder.length)] : lookUp(holder, key);
}

function replace({ holder, key }: Location, value: unknown): void {
  if (Array.isArray(holder)) holder[indexIn(key, holder.length)] = value;
  else setOwn(holder, key, value);
}

function indexIn(key: string, length: number): number {
  const index = /^-?\d+$/.test(key) ? Number(key) : NaN;
  if (!(index >= -length && index < length)) throw new PatchFailure(`the list has no index "${key}"`);
  return index < 0 ? index + length : index;
}
