import { PROTOBUF_TYPE } from '#api/codec/protobuf';
import { AS_CLIENT_GO, JSON_TYPE, request } from '../client/client.ts';
import { createPods, PODS } from '../objects.ts';
import { expectCount, medianOf, type Row, type Trial } from '../row.ts';

/** Until the last byte is in. What decoding would cost a client is left out. */
async function listMs({ start, scaled }: Trial, accept: string): Promise<number> {
  const { client } = await start();
  const count = scaled(10_000);
  await createPods(client, count);
  expectCount('pods', (await client.list(PODS)).length, count);
  return medianOf(9, () => client.load([request('GET', PODS, undefined, undefined, accept)], 200, 1));
}

export const list: Row = {
  name: 'list',
  title: 'List 10,000 pods, median',
  unit: 'ms',
  measure: (trial) => listMs(trial, JSON_TYPE),
};

export const protobufList: Row = {
  name: 'protobuf-list',
  title: 'List 10,000 pods asking for protobuf, median',
  unit: 'ms',
  measure: (trial) => listMs(trial, AS_CLIENT_GO),
};

export const protobufOnlyList: Row = {
  name: 'protobuf-only-list',
  title: 'List 10,000 pods accepting only protobuf, median',
  unit: 'ms',
  measure: (trial) => listMs(trial, PROTOBUF_TYPE),
};
