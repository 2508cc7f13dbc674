import { Pod } from '#api/kinds';
import { type Client, request, timeInParallel } from '../client/client.ts';
import { overGrpc } from '../client/grpc.ts';
import { pinnace } from '../contenders/pinnace.ts';
import { createPods, PODS } from '../objects.ts';
import { medianOf, perSecond, type Row, times, type Trial } from '../row.ts';

const POD_COUNT = 1000;

/** Gets the pods of these names, and gives the milliseconds that it took. */
type Getter = (names: string[]) => Promise<number>;

const getOf = (name: string): Buffer => request('GET', `${PODS}/${name}`);

async function getsMs(client: Client, { scaled }: Trial, count: number, getAll: Getter): Promise<number> {
  const pods = scaled(POD_COUNT);
  await createPods(client, pods);
  const names = (gets: number): string[] => times(scaled(gets), (index) => `pod-${index % pods}`);
  await getAll(names(count / 5));
  return getAll(names(count));
}

const getRate = async (client: Client, trial: Trial, count: number, getAll: Getter): Promise<number> =>
  perSecond(trial.scaled(count), await getsMs(client, trial, count, getAll));

export const get: Row = {
  name: 'get',
  title: 'Get a pod, consistent, 64 clients',
  unit: 'gets/s',
  async measure(trial) {
    const { client } = await trial.start();
    return getRate(client, trial, 30_000, (names) => client.load(names.map(getOf), 200));
  },
};

export const getLatency: Row = {
  name: 'get-latency',
  title: 'Get one pod, consistent, median',
  unit: 'ms',
  async measure(trial) {
    const { client } = await trial.start();
    return getsMs(client, trial, 3000, (names) =>
      medianOf(names.length, (index) => client.load(names.slice(index, index + 1).map(getOf), 200, 1)),
    );
  },
};

export const http2Get: Row = {
  name: 'http2-get',
  title: 'Get a pod over one HTTP/2 connection, 64 at a time',
  unit: 'gets/s',
  async measure(trial) {
    const { client } = await trial.start();
    const callOf = (name: string): { path: string } => ({ path: `${PODS}/${name}` });
    return getRate(client, trial, 15_000, (names) => client.loadOverHttp2(names.map(callOf), 200));
  },
};

export const grpcGet: Row = {
  name: 'grpc-get',
  title: 'Get a pod over gRPC, 64 at a time',
  unit: 'gets/s',
  peer: 'none',
  async measure(trial) {
    const cluster = await trial.startOf(pinnace, 0);
    return overGrpc(cluster, (grpc) =>
      getRate(cluster.client, trial, 30_000, (names) =>
        timeInParallel(names, (name) => grpc.get(Pod, { namespace: 'default', name })),
      ),
    );
  },
};
