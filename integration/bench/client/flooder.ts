// Floods a cluster with one request. It is a process of its own, so that reading the replies delays no measurement.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, asUser, request } from './client.ts';
import { RefusedError } from './connection.ts';

/** What client-go does with a 429. */
const RETRY_AFTER_MS = 1000;

const [kubeconfig = '', user = '', path = '', count = ''] = process.argv.slice(2);
const client = new Client(kubeconfig);
const bytes = asUser(user, request('GET', path));
const connections = await Promise.all(Array.from({ length: Number(count) }, () => client.take()));
process.on('disconnect', () => process.exit());

await Promise.all(
  connections.map(async (connection) => {
    for (;;) {
      try {
        process.send?.(await connection.send(bytes));
      } catch (error) {
        if (!(error instanceof RefusedError) || error.status !== 429) throw error;
        await sleep(RETRY_AFTER_MS);
      }
    }
  }),
);
