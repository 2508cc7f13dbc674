import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Pod } from '#api/types';
import { HELLO_IMAGE } from '#lab/images/builtin';
import { ensurePrograms } from '#lab/programs/ensure';
import { type Client, request } from '../client/client.ts';
import { isReady, PODS } from '../objects.ts';
import { expectCount, perSecond, type Row, timeMs, times } from '../row.ts';

const MEGABYTE = 1_000_000;
const LINE_BYTES = 100;

/** Starts the pod `talker`, which is Ready once `script` has ended. */
async function startTalker(client: Client, script: string): Promise<void> {
  const command = ['sh', '-c', `${script}; touch /tmp/done; exec sleep 3600`];
  const readinessProbe = { exec: { command: ['cat', '/tmp/done'] }, periodSeconds: 1 };
  const spec = { containers: [{ name: 'app', image: HELLO_IMAGE, command, readinessProbe }] };
  const watch = await client.watch<Pod>(PODS, isReady);
  await client.call('POST', PODS, { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'talker' }, spec });
  await watch.done;
}

export const execThroughput: Row = {
  name: 'exec',
  title: '`kubectl exec`, 500 MB of output',
  unit: 'MB/s',
  needsRoot: true,
  async measure({ start, scaled }) {
    const kubectl = (await ensurePrograms(['kubectl'], console.error)).path('kubectl');
    const { client } = await start(1);
    await startTalker(client, 'true');
    const megabytes = scaled(500);
    const command = ['dd', 'if=/dev/zero', `bs=${MEGABYTE}`, `count=${megabytes}`];
    let bytes = 0;
    const tookMs = await timeMs(() => {
      const args = ['--kubeconfig', client.kubeconfigFile, 'exec', 'talker', '--', ...command];
      const child = spawn(kubectl, args, { stdio: ['ignore', 'pipe', 'ignore'] });
      child.stdout.on('data', (piece: Buffer) => (bytes += piece.length));
      return once(child, 'close');
    });
    expectCount('bytes', bytes, megabytes * MEGABYTE);
    return perSecond(megabytes, tookMs);
  },
};

export const logThroughput: Row = {
  name: 'logs',
  title: 'Reading a log of 60,000 lines of 100 bytes',
  unit: 'MB/s',
  needsRoot: true,
  async measure({ start, scaled }) {
    const { client } = await start(1);
    // With the runtime's own prefixes, this stays below the size at which either side rotates a log.
    const lines = scaled(60_000);
    await startTalker(client, `yes ${'x'.repeat(LINE_BYTES - 1)} | head -n ${lines}; sleep 1`);
    const reads = times(scaled(20), () => request('GET', `${PODS}/talker/log`));
    const connection = await client.take();
    let bytes = 0;
    const tookMs = await timeMs(async () => {
      for (const read of reads) await connection.send(read, { onBody: (piece) => (bytes += piece.length) });
    });
    expectCount('bytes', bytes, reads.length * lines * LINE_BYTES);
    return perSecond(bytes / MEGABYTE, tookMs);
  },
};
