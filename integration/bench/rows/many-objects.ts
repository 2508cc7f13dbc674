import { type Client, request } from '../client/client.ts';
import { perSecond, type Row, timeMs, times } from '../row.ts';

/** Creations a second, counted until the controllers have made one object in `madePath` for each. */
async function rateUntilMade(client: Client, creations: Buffer[], madePath: string): Promise<number> {
  const made = await client.countEvents(madePath, creations.length);
  return perSecond(creations.length, await timeMs(() => Promise.all([client.load(creations, 201), made.done])));
}

export const manyNamespaces: Row = {
  name: 'many-namespaces',
  title: 'Create 1,000 namespaces, until each has its service account',
  unit: 'namespaces/s',
  async measure({ start, scaled }) {
    const { client } = await start();
    const creations = times(scaled(1000), (index) =>
      request('POST', '/api/v1/namespaces', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: `n-${index}` } }),
    );
    const builtIn = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];
    const elsewhere = builtIn.map((name) => `metadata.namespace!=${name}`).join();
    return rateUntilMade(client, creations, `/api/v1/serviceaccounts?fieldSelector=${encodeURIComponent(elsewhere)}`);
  },
};

export const manyServices: Row = {
  name: 'many-services',
  title: 'Create 1,000 Services, until each has its EndpointSlice',
  unit: 'Services/s',
  async measure({ start, scaled }) {
    const { client } = await start();
    const creations = times(scaled(1000), (index) =>
      request('POST', '/api/v1/namespaces/default/services', {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name: `s-${index}`, labels: { counted: 'yes' } },
        spec: { selector: { app: `s-${index}` }, ports: [{ port: 80 }] },
      }),
    );
    return rateUntilMade(client, creations, '/apis/discovery.k8s.io/v1/endpointslices?labelSelector=counted');
  },
};
