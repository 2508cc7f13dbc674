import { parseJson, stringifyJson } from '#api/codec/json';
import { encodeProtobuf, encodeWatchFrame, listSchemaOf, PROTOBUF_TYPE } from '#api/codec/protobuf';
import type { Kind, KubeObject } from '#api/kind';
import { type Schema, schemaNamed, schemaOf, structOf } from '#api/schema/schema';
import { listJson, type ListOutcome, type ObjectOutcome, type Outcome } from '../registry/outcome.ts';
import type { Resource } from '../registry/resource.ts';
import { META_VERSION, metadataView, tableView } from '../registry/views.ts';
import type { HttpReply } from './exchange.ts';
import { negotiate, type Presentation } from './negotiation.ts';
import { mapWithPauses } from './pauses.ts';
import { toYaml } from './yaml.ts';

const parse = (json: Buffer): KubeObject => parseJson(json) as KubeObject;
const metadataSchema = (): Schema => structOf({ metadata: { type: 'ObjectMeta', number: [1] } });

const EVENT_OPENINGS = new Map(
  ['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR'].map((type) => [
    type,
    Buffer.from(`{"type":"${type}","object":`),
  ]),
);
const EVENT_CLOSING = Buffer.from('}\n');

/** Writes the registry's answers as a client has asked to have them. What most ask for is the stored bytes, untouched. */
export class Presenter {
  readonly #resource: Resource;
  readonly #options: URLSearchParams;
  readonly #wanted: Presentation;

  constructor(resource: Resource, accept: string | undefined, options: URLSearchParams) {
    this.#resource = resource;
    this.#options = options;
    this.#wanted = negotiate(accept, !resource.definition.custom, !resource.definition.answer);
  }

  get streamType(): string {
    return this.#wanted.encoding === 'protobuf' ? `${PROTOBUF_TYPE};stream=watch` : 'application/json';
  }

  async reply(outcome: Outcome): Promise<HttpReply> {
    const { encoding, view } = this.#wanted;
    const code = outcome.type === 'object' ? outcome.code : 200;
    if (encoding === 'json' && view === 'objects') {
      return { code, body: outcome.type === 'object' ? outcome.json : listJson(this.#resource, outcome) };
    }
    const value = outcome.type === 'object' ? this.#showObject(outcome) : await this.#showList(outcome);
    if (encoding === 'json') return { code, body: stringifyJson(value) };
    if (encoding === 'yaml') return { code, contentType: 'application/yaml', body: await toYaml(value) };
    const schema =
      outcome.type === 'object' ? this.#schemaOf(outcome.kind) : listSchemaOf(this.#schemaOf(this.#resource.kind));
    return { code, contentType: PROTOBUF_TYPE, body: encodeProtobuf(schema, value) };
  }

  /** Appends one event of a watch to `pieces`. */
  addEvent(pieces: Buffer[], type: string, json: Buffer): void {
    const { kind } = this.#resource;
    const { encoding, view } = this.#wanted;
    const isStatus = type === 'ERROR';
    if (encoding === 'protobuf') {
      const shownKind = isStatus ? undefined : kind;
      pieces.push(encodeWatchFrame(this.#schemaOf(shownKind), type, this.#showObject({ json, kind: shownKind })));
      return;
    }
    const shown =
      view === 'objects' || isStatus
        ? json
        : Buffer.from(stringifyJson(this.#showObject({ json, kind }, type === 'BOOKMARK')));
    pieces.push(EVENT_OPENINGS.get(type) as Buffer, shown, EVENT_CLOSING);
  }

  /** An event for a WebSocket, whose messages need no length in front. */
  asMessage(event: Buffer): Buffer | string {
    return this.#wanted.encoding === 'protobuf' ? event.subarray(Uint32Array.BYTES_PER_ELEMENT) : event.toString();
  }

  #showObject({ json, kind }: Pick<ObjectOutcome, 'json' | 'kind'>, isBookmark: boolean = false): object {
    const object = parse(json);
    const { view } = this.#wanted;
    if (view === 'metadata' && kind) return metadataView(object);
    if (view !== 'table' || kind !== this.#resource.kind) return object;
    return tableView(
      this.#resource,
      isBookmark ? [] : [object],
      { resourceVersion: object.metadata.resourceVersion },
      this.#options,
    );
  }

  async #showList({ items, metadata }: ListOutcome): Promise<object> {
    const { listKind, apiVersion } = this.#resource;
    const objects = await mapWithPauses(items, parse);
    switch (this.#wanted.view) {
      case 'table':
        return tableView(this.#resource, objects, metadata, this.#options);
      case 'metadata':
        return {
          kind: 'PartialObjectMetadataList',
          apiVersion: META_VERSION,
          metadata,
          items: objects.map(metadataView),
        };
      case 'objects':
        return { kind: listKind, apiVersion, metadata, items: objects };
    }
  }

  #schemaOf(kind: Kind | undefined): Schema {
    if (!kind) return schemaNamed('Status');
    if (this.#wanted.view === 'metadata') return metadataSchema();
    return kind === this.#resource.kind ? this.#resource.schema : schemaOf(kind);
  }
}
