import { PROTOBUF_TYPE } from '#api/codec/protobuf';
import { notAcceptable } from '#api/errors';

/** How a reply is written, and what it shows of the objects. */
export interface Presentation {
  readonly encoding: 'json' | 'yaml' | 'protobuf';
  readonly view: 'objects' | 'table' | 'metadata';
}

const AS_STORED: Presentation = { encoding: 'json', view: 'objects' };

const ENCODINGS = new Map<string, Presentation['encoding']>([
  ['application/json', 'json'],
  ['application/*', 'json'],
  ['*/*', 'json'],
  ['application/yaml', 'yaml'],
  [PROTOBUF_TYPE, 'protobuf'],
]);
const VIEWS = new Map<string | undefined, Presentation['view']>([
  [undefined, 'objects'],
  ['Table', 'table'],
  ['PartialObjectMetadata', 'metadata'],
  ['PartialObjectMetadataList', 'metadata'],
]);

function parseRange(range: string): (Presentation & { quality: number })[] {
  const [type = '', ...settings] = range.split(';').map((part) => part.trim());
  const parameters = new Map(settings.map((setting) => setting.split('=') as [string, string | undefined]));
  const [encoding, view] = [ENCODINGS.get(type.toLowerCase()), VIEWS.get(parameters.get('as'))];
  const known = view === 'objects' || (parameters.get('g') === 'meta.k8s.io' && parameters.get('v') === 'v1');
  const quality = Number(parameters.get('q') ?? 1);
  return encoding && view && known && quality > 0 ? [{ encoding, view, quality }] : [];
}

/** JSON is already in memory, so it wins over protobuf whenever the client accepts both. */
export function negotiate(accept: string | undefined, hasProtobuf: boolean, hasTable: boolean): Presentation {
  if (!accept || accept === 'application/json') return AS_STORED;
  const offers = accept
    .split(',')
    .flatMap(parseRange)
    .filter(({ encoding, view }) => encoding !== 'protobuf' || (view === 'objects' ? hasProtobuf : view === 'metadata'))
    .filter(({ view }) => view !== 'table' || hasTable)
    .sort((one, other) => other.quality - one.quality);
  const [best] = offers;
  if (!best)
    throw notAcceptable(
      `only the following media types are accepted: application/json, application/yaml${hasProtobuf ? `, ${PROTOBUF_TYPE}` : ''}`,
    );
  const asJson = offers.find(({ encoding, view }) => encoding === 'json' && view === best.view);
  return best.encoding === 'protobuf' ? (asJson ?? best) : best;
}
