import { request } from '../client/client.ts';
import { untilAnswers } from '../contenders/contender.ts';
import { podCreations } from '../objects.ts';
import { expectCount, type Row, timeMs, times } from '../row.ts';

const NAMESPACES = '/api/v1/namespaces';
const DOOMED = `${NAMESPACES}/doomed`;

export const namespaceDeletion: Row = {
  name: 'namespace-deletion',
  title: 'Delete a namespace with 1,000 pods and 1,000 ConfigMaps',
  unit: 's',
  async measure({ start, scaled }) {
    const { client } = await start();
    await client.call('POST', NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'doomed' } });
    await untilAnswers(client, `${DOOMED}/serviceaccounts/default`);
    const configMaps = times(scaled(1000), (index) =>
      request('POST', `${DOOMED}/configmaps`, {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: `c-${index}` },
      }),
    );
    await client.load([...configMaps, ...podCreations('pod', scaled(1000), `${DOOMED}/pods`)], 201);
    const deletion = await client.watch(NAMESPACES, (_, type) => type === 'DELETED');
    const tookMs = await timeMs(() => Promise.all([client.call('DELETE', DOOMED), deletion.done]));
    for (const kind of ['pods', 'configmaps']) expectCount(kind, await client.count(`${DOOMED}/${kind}`), 0);
    return tookMs / 1000;
  },
};
