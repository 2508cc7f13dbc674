import type { Job, Pod } from '#api/types';
import { MERGE_PATCH } from '../client/client.ts';
import { createNodes, PODS, smallPodSpec } from '../objects.ts';
import { type Row, timeMs } from '../row.ts';

const JOBS = '/apis/batch/v1/namespaces/default/jobs';

export const job: Row = {
  name: 'job',
  title: 'Job of 1,000 pods, 50 at a time, that succeed as soon as bound',
  unit: 's',
  async measure({ start, scaled }) {
    const { client } = await start();
    await createNodes(client, 10);
    const completions = scaled(1000);
    // The benchmark plays the kubelets.
    const reports = new Map<string | undefined, Promise<unknown>>();
    const bindings = await client.watch<Pod>(PODS, ({ metadata: { name }, spec }) => {
      if (spec?.nodeName && !reports.has(name)) {
        reports.set(
          name,
          client.call('PATCH', `${PODS}/${name}/status`, { status: { phase: 'Succeeded' } }, MERGE_PATCH),
        );
      }
      return reports.size === completions;
    });
    const completion = await client.watch<Job>(JOBS, ({ status }) => status?.completionTime !== undefined);
    const template = { spec: { ...smallPodSpec, restartPolicy: 'Never' } };
    const spec = { completions, parallelism: scaled(50), template };
    const tookMs = await timeMs(async () => {
      await client.call('POST', JOBS, { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'work' }, spec });
      await Promise.all([bindings.done, completion.done]);
    });
    await Promise.all(reports.values());
    return tookMs / 1000;
  },
};
