// The format of table.json, which `scripts/extract-schema` writes. It holds wire facts only.

export interface Table {
  kinds: KindFacts[];
  /** By the name that the type has in `#api/types`. */
  types: Record<string, TypeFacts>;
}

export interface KindFacts {
  type: string;
  group: string;
  version: string;
  kind: string;
  resource: string;
  namespaced: boolean;
}

export interface TypeFacts {
  /** The name of its definition in OpenAPI. */
  id: string;
  /** One manager owns the whole struct. */
  atomic?: boolean;
  /** In the order in which they are written. */
  fields: Record<string, FieldFacts>;
}

export interface FieldFacts {
  /** A scalar (`string`, `int32`, `Quantity`) or a type of the table, after `[]` for a list and `{}` for a map. */
  type: string;
  /** Several numbers lead through structs that are nested in protobuf and inline in JSON. */
  number?: number[];
  required?: boolean;
  /**
   * What a Go field that is no pointer does with its zero value: it is `sent` even when nobody set it, or `omitted`
   * even when somebody did. Without this, zero and unset differ, as they do for `replicas`.
   */
  zero?: 'sent' | 'omitted';
  default?: string | number | boolean;
  enum?: string[];
  atomic?: boolean;
  listType?: 'atomic' | 'set' | 'map';
  listKeys?: string[];
  patchStrategy?: string;
  patchKey?: string;
}
