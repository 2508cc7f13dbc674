import { PROTOBUF_TYPE } from '#api/codec/protobuf';
import { AS_CLIENT_GO, JSON_TYPE, request, withHeader } from '../client/client.ts';
import { createPods, PODS } from '../objects.ts';
import { expectCount, medianOf, type Row } from '../row.ts';

const listAs = (accept: string): Buffer => request('GET', PODS, undefined, undefined, accept);

/** Until the last byte is in. What decoding would cost a client is left out. */
const listRow = (name: string, how: string, sent: Buffer, lists: number = 9): Row => ({
  name,
  title: `List 10,000 pods${how}, ${lists > 1 ? 'median' : 'the first time'}`,
  unit: 'ms',
  async measure({ start, scaled }) {
    const { client } = await start();
    const count = scaled(10_000);
    await createPods(client, count);
    expectCount('pods', await client.count(PODS), count);
    return medianOf(lists, () => client.load([sent], 200, 1));
  },
});

export const lists: Row[] = [
  listRow('list', '', listAs(JSON_TYPE)),
  listRow('gzip-list', ' with gzip', withHeader('Accept-Encoding: gzip', listAs(JSON_TYPE))),
  listRow('table-list', ' as a table', listAs(`${JSON_TYPE};as=Table;g=meta.k8s.io;v=v1`)),
  listRow('metadata-list', "' metadata", listAs(`${JSON_TYPE};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1`)),
  listRow('yaml-list', ' as YAML', listAs('application/yaml'), 1),
  listRow('protobuf-list', ' asking for protobuf', listAs(AS_CLIENT_GO)),
  listRow('protobuf-only-list', ' accepting only protobuf', listAs(PROTOBUF_TYPE)),
  listRow('first-protobuf-only-list', ' accepting only protobuf', listAs(PROTOBUF_TYPE), 1),
];
