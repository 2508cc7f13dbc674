import type { Client, Transport } from '#client/client';
import type { ProcessContext } from '#process/run';
import type { Settings } from './flags.ts';
import type { Pipeline } from './pipeline.ts';
import type { Catalog } from './registry/catalog.ts';
import type { Storage } from './storage/storage.ts';

/** What the parts of the apiserver are handed. Each file in this service names only the parts that it uses. */
export interface Apiserver extends ProcessContext {
  readonly settings: Settings;
  /** Reads from memory: `get`, `list`, `mirror`, and `barrier` for when they must be current. */
  readonly storage: Storage;
  /** The resources that are served. Custom ones come and go. */
  readonly catalog: Catalog;
  /** The apiserver's own writes. They are validated, but pass neither authorization nor admission. */
  readonly client: Client<Transport>;
  /** Not to be read while the pipeline itself is being made. */
  readonly pipeline: Pipeline;
}
