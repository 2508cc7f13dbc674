// Pinnace's own command line and dashboard, on a lab that has something in it.
import { until } from '../../support/until.ts';
import { pinnace, type RunningPinnace } from '../contenders/pinnace.ts';
import { rollOut } from '../objects.ts';
import { medianOf, type Row, timeMs, type Trial } from '../row.ts';

async function largeLab({ startOf, scaled }: Trial): Promise<RunningPinnace> {
  const cluster = await startOf(pinnace, scaled(20), ['--runtime', 'simulated']);
  await rollOut(cluster.client, 'web', scaled(1000));
  return cluster;
}

const query = (...args: string[]): Row => ({
  name: `${args[0]}-command`,
  title: `\`pinnace ${args.join(' ')}\` with 1,000 pods on 20 simulated nodes, median`,
  unit: 'ms',
  peer: 'none',
  async measure(trial) {
    const cluster = await largeLab(trial);
    return medianOf(5, () => timeMs(() => cluster.pinnace(...args)));
  },
});

const change = (name: string, timed: string[], before?: string[]): Row => ({
  name: `${name}-command`,
  title: `\`pinnace ${timed.join(' ')}\`${before ? ` after \`${before.join(' ')}\`` : ''} with 12 pods on three real nodes`,
  unit: 'ms',
  needsRoot: true,
  peer: 'none',
  async measure({ startOf, scaled }) {
    const cluster = await startOf(pinnace, 3);
    await rollOut(cluster.client, 'web', scaled(12));
    if (before) await cluster.pinnace(...before);
    return timeMs(() => cluster.pinnace(...timed));
  },
});

const dashboard: Row = {
  name: 'dashboard',
  title: "The dashboard's view of 1,000 pods on 20 simulated nodes, median",
  unit: 'ms',
  peer: 'none',
  async measure(trial) {
    const link = new URL(await (await largeLab(trial)).pinnace('dashboard'));
    const headers = { authorization: `Bearer ${link.hash.slice(1)}` };
    const view = async (): Promise<string> => (await fetch(new URL('/api/view', link), { headers })).text();
    await until('the view to show pods', async () => (await view()).includes('web-'));
    return medianOf(21, () => timeMs(view));
  },
};

export const commands: Row[] = [
  query('status'),
  query('timeline'),
  query('why', 'deployment/web'),
  change('node-add', ['node', 'add']),
  change('down', ['down']),
  change('restart', ['up'], ['down']),
  change('destroy', ['destroy']),
  dashboard,
];
