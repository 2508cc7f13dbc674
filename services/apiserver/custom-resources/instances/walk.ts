import { stringifyJson } from '#api/codec/json';
import { isObject } from '#api/json-value';
import { lookUp } from '#api/meta';
import type { JSONSchemaProps } from '#api/types';
import { childOf, itemsOf } from '../json-schema.ts';

/** A value inside an object, with its schema and with what stood in its place before the update. */
export interface Place {
  readonly schema: JSONSchemaProps;
  readonly value: unknown;
  /** Undefined when it is new, and inside a list whose items have no keys by which to match them. */
  readonly old: unknown;
  readonly path: string;
}

export const below = (path: string, key: string): string => (path === '' ? key : `${path}.${key}`);

/** What tells the items of a `map` list apart. */
export function keysOfItem(schema: JSONSchemaProps, item: unknown): object {
  const keys = schema['x-kubernetes-list-map-keys'] ?? [];
  return Object.fromEntries(keys.map((key) => [key, isObject(item) ? lookUp(item, key) : undefined]));
}

/** The values directly inside that the schema describes. `inMap` writes the path of a key that is no property. */
export function* placesIn({ schema, value, old, path }: Place, inMap = below): Iterable<Place> {
  const items = itemsOf(schema);
  if (Array.isArray(value) && items) {
    const keyOf = (item: unknown): string => stringifyJson(keysOfItem(schema, item));
    const isMatched = schema['x-kubernetes-list-type'] === 'map' && Array.isArray(old);
    const oldItems = isMatched ? new Map(old.map((item: unknown) => [keyOf(item), item])) : undefined;
    for (const [index, item] of value.entries()) {
      yield { schema: items, value: item, old: oldItems?.get(keyOf(item)), path: `${path}[${index}]` };
    }
  } else if (isObject(value)) {
    for (const key in value) {
      const child = childOf(schema, key);
      if (!child || value[key] === undefined) continue;
      const childPath = schema.properties ? below(path, key) : inMap(path, key);
      yield { schema: child, value: value[key], old: isObject(old) ? lookUp(old, key) : undefined, path: childPath };
    }
  }
}
