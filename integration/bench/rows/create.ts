import { encodeProtobuf, PROTOBUF_TYPE } from '#api/codec/protobuf';
import { Pod } from '#api/kinds';
import { schemaOf } from '#api/schema/schema';
import { AS_CLIENT_GO, type Client, request } from '../client/client.ts';
import { podCreations, PODS, typicalPod } from '../objects.ts';
import { expectCount, perSecond, type Row, times, type Trial } from '../row.ts';

type Creations = (prefix: string, count: number) => Buffer[];

/** Objects a second, after a warm-up. `path` lists them. */
export async function createRate(client: Client, { scaled }: Trial, path: string, make: Creations): Promise<number> {
  const [warmUp, count] = [scaled(2000), scaled(8000)];
  await client.load(make('warm', warmUp), 201);
  const tookMs = await client.load(make('timed', count), 201);
  expectCount('objects', (await client.list(path)).length, warmUp + count);
  return perSecond(count, tookMs);
}

export const create: Row = {
  name: 'create',
  title: 'Create 3 KB pods, 64 clients',
  unit: 'pods/s',
  measure: async (trial) => createRate((await trial.start()).client, trial, PODS, podCreations),
};

const asProtobuf: Creations = (prefix, count) =>
  times(count, (index) =>
    request('POST', PODS, encodeProtobuf(schemaOf(Pod), typicalPod(`${prefix}-${index}`)), PROTOBUF_TYPE, AS_CLIENT_GO),
  );

export const protobufCreate: Row = {
  name: 'protobuf-create',
  title: 'Create 3 KB pods as protobuf, 64 clients',
  unit: 'pods/s',
  measure: async (trial) => createRate((await trial.start()).client, trial, PODS, asProtobuf),
};
