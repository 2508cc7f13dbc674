import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Node, Service } from '#api/types';
import { until } from '../../support/until.ts';
import { deployment, DEPLOYMENTS, NODES } from '../objects.ts';
import { medianOf, type Row, timeMs } from '../row.ts';

const SERVICES = '/api/v1/namespaces/default/services';
const APPS = ['blue', 'green'] as const;

export const endpointChange: Row = {
  name: 'endpoint-change',
  title: "A Service's selector changed, until the new pod answers",
  unit: 'ms',
  needsRoot: true,
  peer: 'none',
  async measure({ start, scaled }) {
    const { client } = await start(1);
    for (const app of APPS) await client.call('POST', DEPLOYMENTS, deployment(app, 1));
    const { status } = await client.call<Node>('GET', `${NODES}/node-1`);
    const host = status.addresses?.find(({ type }) => type === 'InternalIP')?.address;
    const spec = { type: 'NodePort', ports: [{ port: 8080 }] };
    const service = await client.call<Service>('POST', SERVICES, {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'web' },
      spec,
    });
    const port = service.spec.ports?.[0]?.nodePort ?? 0;

    const select = (app: string): Promise<unknown> =>
      client.call('PUT', `${SERVICES}/web`, {
        ...service,
        metadata: { name: 'web' },
        spec: { ...service.spec, selector: { app } },
      });
    const answers = async (app: string): Promise<boolean> =>
      (await text(connect({ host, port }).end('GET / HTTP/1.0\r\n\r\n'))).includes(`${app}-`);

    for (const app of APPS) {
      await select(app);
      await until(app, () => answers(app));
    }
    return medianOf(scaled(50), (index) =>
      timeMs(async () => {
        const app = APPS[index % APPS.length] ?? '';
        await select(app);
        // With no pause, since a pause would be most of the figure.
        while (!(await answers(app)));
      }),
    );
  },
};
