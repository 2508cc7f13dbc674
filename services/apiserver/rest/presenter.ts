import { parseJson } from '#api/codec/json';
import { metadataOf, parseAroundFieldSets } from '#api/codec/parts';
import { encodeItem, envelopeAround, listAround, PROTOBUF_TYPE, watchFrameAround } from '#api/codec/protobuf';
import { apiVersionOf, type Kind } from '#api/kind';
import { remember } from '#api/remember';
import { type Schema, schemaNamed, schemaOf, structOf } from '#api/schema/schema';
import type { ObjectMeta } from '#api/types';
import { type Listing, listingOf, listJson, type ListOutcome, type Outcome } from '../registry/outcome.ts';
import type { Resource } from '../registry/resource.ts';
import { metadataView, PARTIAL_LIST, PARTIAL_OBJECT, type TableView, tableView } from '../registry/views.ts';
import type { HttpReply } from './exchange.ts';
import { negotiate, type Presentation } from './negotiation.ts';
import { mapWithPauses } from './pauses.ts';
import { toYaml } from './yaml.ts';

const parse = (json: Buffer): object => parseJson(json) as object;

const YAML_TYPE = 'application/yaml';
const STATUS = { kind: 'Status', apiVersion: 'v1' };
const partialSchema = structOf({ metadata: { type: 'ObjectMeta', number: [1] } });
/** By the stored JSON, so that a version is encoded once however many lists and watches show it. */
const protobufItems = new WeakMap<Buffer, Uint8Array>();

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
  #knownTable: TableView | undefined;

  constructor(resource: Resource, accept: string | undefined, options: URLSearchParams) {
    this.#resource = resource;
    this.#options = options;
    this.#wanted = negotiate(accept, !resource.definition.custom, !resource.definition.answer);
  }

  get streamType(): string {
    return this.#wanted.encoding === 'protobuf' ? `${PROTOBUF_TYPE};stream=watch` : 'application/json';
  }

  async reply(outcome: Outcome): Promise<HttpReply> {
    if (outcome.type === 'list') return this.#listReply(await this.#showList(outcome));
    const { code, kind } = outcome;
    const json = this.#showObject(outcome.json, kind);
    switch (this.#wanted.encoding) {
      case 'json':
        return { code, body: json };
      case 'yaml':
        return { code, contentType: YAML_TYPE, body: await toYaml(parse(json)) };
      case 'protobuf':
        return { code, contentType: PROTOBUF_TYPE, body: this.#envelope(json, kind) };
    }
  }

  /** Appends one event of a watch to `pieces`. */
  addEvent(pieces: Buffer[], type: string, json: Buffer): void {
    const kind = type === 'ERROR' ? undefined : this.#resource.kind;
    const shown = this.#showObject(json, kind, type === 'BOOKMARK');
    if (this.#wanted.encoding === 'protobuf') pieces.push(watchFrameAround(type, this.#envelope(shown, kind)));
    else pieces.push(EVENT_OPENINGS.get(type) as Buffer, shown, EVENT_CLOSING);
  }

  /** An event for a WebSocket, whose messages need no length in front. */
  asMessage(event: Buffer): Buffer | string {
    return this.#wanted.encoding === 'protobuf' ? event.subarray(Uint32Array.BYTES_PER_ELEMENT) : event.toString();
  }

  get #table(): TableView {
    return (this.#knownTable ??= tableView(this.#resource, this.#options));
  }

  /** A Status has no `kind`, and is shown as it is. */
  #showObject(json: Buffer, kind: Kind | undefined, isBookmark: boolean = false): Buffer {
    const { view } = this.#wanted;
    if (view === 'metadata' && kind) return metadataView(json);
    if (view !== 'table' || kind !== this.#resource.kind) return json;
    const { resourceVersion } = parse(metadataOf(json)) as ObjectMeta;
    const items = isBookmark ? [] : [this.#table.rowOf(json)];
    return Buffer.concat(listJson({ head: this.#table.headOf({ resourceVersion }), key: 'rows', items }));
  }

  async #showList(list: ListOutcome): Promise<Listing> {
    const { items, metadata } = list;
    switch (this.#wanted.view) {
      case 'objects':
        return listingOf(this.#resource, list);
      case 'metadata':
        return { head: { ...PARTIAL_LIST, metadata }, key: 'items', items: await mapWithPauses(items, metadataView) };
      case 'table':
        return {
          head: this.#table.headOf(metadata),
          key: 'rows',
          items: await mapWithPauses(items, this.#table.rowOf),
        };
    }
  }

  async #listReply(listing: Listing): Promise<HttpReply> {
    const { head, key, items } = listing;
    switch (this.#wanted.encoding) {
      case 'json':
        return { body: listJson(listing) };
      case 'yaml':
        return { contentType: YAML_TYPE, body: await toYaml({ ...head, [key]: await mapWithPauses(items, parse) }) };
      case 'protobuf': {
        const encoded = await mapWithPauses(items, (json) => this.#item(json, this.#resource.kind));
        return { contentType: PROTOBUF_TYPE, body: listAround(head, encoded) };
      }
    }
  }

  #envelope(json: Buffer, kind: Kind | undefined): Buffer {
    if (!kind) return envelopeAround(STATUS, this.#item(json, kind));
    const type = { kind: kind.kind, apiVersion: apiVersionOf(kind) };
    return envelopeAround(this.#wanted.view === 'metadata' ? PARTIAL_OBJECT : type, this.#item(json, kind));
  }

  #item(json: Buffer, kind: Kind | undefined): Uint8Array {
    return remember(protobufItems, json, () => encodeItem(this.#schemaOf(kind), parseAroundFieldSets(json) as object));
  }

  #schemaOf(kind: Kind | undefined): Schema {
    if (!kind) return schemaNamed('Status');
    if (this.#wanted.view === 'metadata') return partialSchema;
    return kind === this.#resource.kind ? this.#resource.schema : schemaOf(kind);
  }
}
