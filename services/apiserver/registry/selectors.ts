import { badRequest } from '#api/errors';
import { parseFieldSelector, pinnedValue } from '#api/field-selector';
import type { KubeObject } from '#api/kind';
import { type Labels, meetsRequirement, parseLabelSelector } from '#api/label-selector';
import { refOfKey } from '#api/meta';
import type { Attributes } from '../request.ts';
import type { Pin } from '../storage/collection.ts';
import type { Entry } from '../storage/entry.ts';
import type { ResourceDefinition } from './definition.ts';
import { valueAt } from './paths.ts';

/** Which entries a list or a watch is about. */
export interface Filter {
  /** Every key that can match starts with this. */
  readonly prefix: string;
  readonly pin: Pin | undefined;
  /** Whether there is a selector, besides the namespace. */
  readonly selects: boolean;
  matches(entry: Entry): boolean;
}

interface Digest {
  readonly labels: Labels | undefined;
  readonly fields: string[];
}

const nameOf = ({ key }: Entry): string => refOfKey(key).name;
const namespaceOf = ({ key }: Entry): string => refOfKey(key).namespace ?? '';

/** The most selective first. */
const PINNABLE_FIELDS = ['metadata.name', 'spec.nodeName', 'metadata.namespace'];

const asText = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

/** A resource's label and field selectors. They parse an entry once, and only when a selector needs more than its key. */
export class Selectors {
  readonly #namespaced: boolean;
  readonly #digester: (object: KubeObject) => Digest;
  readonly #readers = new Map([
    ['metadata.name', nameOf],
    ['metadata.namespace', namespaceOf],
  ]);

  constructor({ kind, selectableFields = {} }: ResourceDefinition) {
    const sources = Object.values(selectableFields);
    this.#namespaced = kind.namespaced;
    this.#digester = (object) => ({
      labels: object.metadata.labels,
      fields: sources.map((source) =>
        typeof source === 'string' ? asText(valueAt(object, source)) : source(object as never),
      ),
    });
    for (const [index, field] of Object.keys(selectableFields).entries()) {
      this.#readers.set(field, (entry) => entry.digest(this.#digester).fields[index] ?? '');
    }
  }

  filterFor({ namespace, name, options }: Pick<Attributes, 'namespace' | 'name' | 'options'>): Filter {
    const labels = parseLabelSelector(options.get('labelSelector') ?? '');
    const fields = parseFieldSelector(options.get('fieldSelector') ?? '');
    if (name) fields.push({ field: 'metadata.name', value: name, equal: true });
    const tests = fields.map(({ field, value, equal }) => ({ read: this.readerOf(field), value, equal }));
    const prefix = this.#namespaced && namespace ? `${namespace}/` : '';

    const pinnedTo = (field: string): string | undefined =>
      field === 'metadata.namespace' && prefix ? namespace : pinnedValue(fields, field);
    const pinned = PINNABLE_FIELDS.find((field) => pinnedTo(field) !== undefined);
    return {
      prefix: prefix || !this.#namespaced ? prefix + name : '',
      pin: pinned ? { read: this.readerOf(pinned), value: pinnedTo(pinned) ?? '' } : undefined,
      selects: labels.length + fields.length > 0,
      matches: (entry) =>
        entry.key.startsWith(prefix) &&
        tests.every(({ read, value, equal }) => (read(entry) === value) === equal) &&
        labels.every((requirement) => meetsRequirement(requirement, entry.digest(this.#digester).labels)),
    };
  }

  readerOf(field: string): (entry: Entry) => string {
    const read = this.#readers.get(field);
    if (!read) throw badRequest(`field label not supported: ${field}`);
    return read;
  }
}
