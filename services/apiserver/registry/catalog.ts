import type { Apiserver } from '../apiserver.ts';
import type { ResourceDefinition } from './definition.ts';
import { Resource } from './resource.ts';

export interface GroupVersionResource {
  readonly group: string;
  readonly version: string;
  readonly resource: string;
}

const pathOf = ({ group, version, resource }: GroupVersionResource): string => `${group}/${version}/${resource}`;

/** The resources that are served, in the order in which they were added. */
export class Catalog {
  readonly #api: Apiserver;
  readonly #resources = new Map<string, Resource>();
  #edition = 0;

  constructor(api: Apiserver) {
    this.#api = api;
  }

  /** Grows with every change, so that what is built from the catalog knows when it is out of date. */
  get edition(): number {
    return this.#edition;
  }

  find(target: GroupVersionResource): Resource | undefined {
    return this.#resources.get(pathOf(target));
  }

  list(): Resource[] {
    return [...this.#resources.values()];
  }

  /** Replaces what was served at the same path. */
  add(definition: ResourceDefinition): void {
    this.remove(definition.kind);
    this.#resources.set(pathOf(definition.kind), new Resource(this.#api, definition));
  }

  remove(target: GroupVersionResource): void {
    this.find(target)?.retirement.abort();
    this.#resources.delete(pathOf(target));
    this.#edition++;
  }
}
