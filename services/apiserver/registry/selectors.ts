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
  /** A further test, which must see the entry as it is served: conversion and defaults may change the fields it reads. */
  readonly matchesServed: ((entry: Entry) => boolean) | undefined;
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
  readonly #servedFields: string[];
  readonly #digester: (object: KubeObject) => Digest;
  readonly #readers = new Map([
    ['metadata.name', nameOf],
    ['metadata.namespace', namespaceOf],
  ]);

  constructor({ kind, custom, selectableFields = {} }: ResourceDefinition) {
    const sources = Object.values(selectableFields);
    this.#namespaced = kind.namespaced;
    this.#servedFields = custom ? Object.keys(selectableFields) : [];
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
    const allFields = parseFieldSelector(options.get('fieldSelector') ?? '');
    if (name) allFields.push({ field: 'metadata.name', value: name, equal: true });
    const servedFields = allFields.filter(({ field }) => this.#servedFields.includes(field));
    const fields = allFields.filter(({ field }) => !this.#servedFields.includes(field));
    const hasFields = this.#testOf(fields);
    const prefix = this.#namespaced && namespace ? `${namespace}/` : '';

    const pinnedTo = (field: string): string | undefined =>
      field === 'metadata.namespace' && prefix ? namespace : pinnedValue(fields, field);
    const pinned = PINNABLE_FIELDS.find((field) => pinnedTo(field) !== undefined);
    return {
      prefix: prefix || !this.#namespaced ? prefix + name : '',
      pin: pinned ? { read: this.readerOf(pinned), value: pinnedTo(pinned) ?? '' } : undefined,
      selects: labels.length + allFields.length > 0,
      matches: (entry) =>
        entry.key.startsWith(prefix) &&
        hasFields(entry) &&
        labels.every((requirement) => meetsRequirement(requirement, entry.digest(this.#digester).labels)),
      matchesServed: servedFields.length > 0 ? this.#testOf(servedFields) : undefined,
    };
  }

  #testOf(fields: ReturnType<typeof parseFieldSelector>): (entry: Entry) => boolean {
    const tests = fields.map(({ field, value, equal }) => ({ read: this.readerOf(field), value, equal }));
    return (entry) => tests.every(({ read, value, equal }) => (read(entry) === value) === equal);
  }

  readerOf(field: string): (entry: Entry) => string {
    const read = this.#readers.get(field);
    if (!read) throw badRequest(`field label not supported: ${field}`);
    return read;
  }
}
