import { encodeProtobuf, PROTOBUF_TYPE } from '#api/codec/protobuf';
import { Pod } from '#api/kinds';
import { schemaOf } from '#api/schema/schema';
import { AS_CLIENT_GO, type Client, request, timeInParallel } from '../client/client.ts';
import { overGrpc } from '../client/grpc.ts';
import { pinnace } from '../contenders/pinnace.ts';
import { podCreations, PODS, typicalPod } from '../objects.ts';
import { expectCount, perSecond, type Row, times, type Trial } from '../row.ts';

/** Creates `count` objects whose names start with `prefix`, and gives the milliseconds that it took. */
type Creator = (prefix: string, count: number) => Promise<number>;
type Creations = (prefix: string, count: number) => Buffer[];

/** Objects a second, after a warm-up. `path` lists them. */
async function rateOf(client: Client, { scaled }: Trial, path: string, createAll: Creator): Promise<number> {
  const [warmUp, count] = [scaled(2000), scaled(8000)];
  await createAll('warm', warmUp);
  const tookMs = await createAll('timed', count);
  expectCount('objects', await client.count(path), warmUp + count);
  return perSecond(count, tookMs);
}

export const createRate = (client: Client, trial: Trial, path: string, make: Creations): Promise<number> =>
  rateOf(client, trial, path, (prefix, count) => client.load(make(prefix, count), 201));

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

const pods = (prefix: string, count: number): object[] => times(count, (index) => typicalPod(`${prefix}-${index}`));

export const http2Create: Row = {
  name: 'http2-create',
  title: 'Create 3 KB pods over one HTTP/2 connection, 64 at a time',
  unit: 'pods/s',
  async measure(trial) {
    const { client } = await trial.start();
    const callOf = (pod: object): { path: string; body: string } => ({ path: PODS, body: JSON.stringify(pod) });
    return rateOf(client, trial, PODS, (prefix, count) => client.loadOverHttp2(pods(prefix, count).map(callOf), 201));
  },
};

export const grpcCreate: Row = {
  name: 'grpc-create',
  title: 'Create 3 KB pods over gRPC, 64 at a time',
  unit: 'pods/s',
  peer: 'none',
  async measure(trial) {
    const cluster = await trial.startOf(pinnace, 0);
    return overGrpc(cluster, (grpc) =>
      rateOf(cluster.client, trial, PODS, (prefix, count) =>
        timeInParallel(pods(prefix, count), (body) =>
          grpc.call({ verb: 'create', kind: Pod, namespace: 'default', body }),
        ),
      ),
    );
  },
};
