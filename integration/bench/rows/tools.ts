// What a user waits for at the command line. Most of it is the tool's own time, which is the same on both sides.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { capture } from '#lab/programs/capture';
import { ensurePrograms } from '#lab/programs/ensure';
import { testPrograms } from '../../support/programs.ts';
import type { Client } from '../client/client.ts';
import { createPods, deployment, DEPLOYMENTS } from '../objects.ts';
import { expectCount, medianOf, type Row, timeMs, times } from '../row.ts';

/** The tool keeps its caches in the cluster's folder, so each side starts without any. */
async function toolFor(name: 'kubectl' | 'helm', client: Client): Promise<(...args: string[]) => Promise<string>> {
  const path = (await ensurePrograms([name === 'helm' ? testPrograms.helm : name], console.error)).path(name);
  const env = { HOME: dirname(client.kubeconfigFile), KUBECONFIG: client.kubeconfigFile };
  return (...args) => capture(path, args, { env });
}

/** A chart of `count` Deployments. Its templates are plain manifests, which kubectl takes too. */
function writeChart(client: Client, count: number): string {
  const chart = join(dirname(client.kubeconfigFile), 'chart');
  mkdirSync(join(chart, 'templates'), { recursive: true });
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
  const manifests = times(count, (index) => JSON.stringify(deployment(`web-${index}`, 1)));
  writeFileSync(join(chart, 'templates/all.yaml'), manifests.map((manifest) => `---\n${manifest}\n`).join(''));
  return chart;
}

const installRow = (name: 'kubectl' | 'helm', verb: string, argsFor: (chart: string) => string[]): Row => ({
  name: `${name}-${verb}`,
  title: `\`${name} ${verb}\` of 100 Deployments`,
  unit: 'ms',
  async measure({ start, scaled }) {
    const { client } = await start();
    const [tool, chart] = [await toolFor(name, client), writeChart(client, scaled(100))];
    const tookMs = await timeMs(() => tool(verb, ...argsFor(chart)));
    expectCount('Deployments', await client.count(DEPLOYMENTS), scaled(100));
    return tookMs;
  },
});

export const kubectlApply: Row = installRow('kubectl', 'apply', (chart) => ['--filename', join(chart, 'templates')]);
export const helmInstall: Row = installRow('helm', 'install', (chart) => ['shop', chart]);

export const kubectlGet: Row = {
  name: 'kubectl-get',
  title: '`kubectl get pods` with 3,000 pods, median',
  unit: 'ms',
  async measure({ start, scaled }) {
    const { client } = await start();
    const kubectl = await toolFor('kubectl', client);
    await createPods(client, scaled(3000));
    const get = async (): Promise<void> =>
      expectCount('lines', (await kubectl('get', 'pods')).trim().split('\n').length, scaled(3000) + 1);
    return medianOf(5, () => timeMs(get));
  },
};
