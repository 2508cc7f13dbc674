// The limits on requests in flight, on Pinnace and on upstream's apiserver.
import { expect, onTestFinished, test } from 'vitest';
import type { Status } from '#api/types';
import { deferred } from '#process/deferred';
import { startJsonServer } from '../../support/json-server.ts';
import { until } from '../../support/until.ts';
import { type Send, startPair } from '../differential/pair.ts';

const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';
const AS_ANYBODY = { 'impersonate-user': 'anybody' };

test('a write over the limit is refused as upstream refuses it, while reads and the admin pass', async () => {
  const server = await startJsonServer();
  onTestFinished(() => server.close());
  const pair = await startPair({
    'enable-priority-and-fairness': false,
    'max-mutating-requests-inflight': 1,
    'authorization-mode': 'AlwaysAllow',
  });
  onTestFinished(() => pair.stop());

  async function answersOf(send: Send) {
    const write = (labels: object, headers: Record<string, string> = AS_ANYBODY) =>
      send<Status>('POST', CONFIG_MAPS, { metadata: { generateName: 'c-', labels } }, headers);
    const answer = (allowed: boolean, uid: string) => ({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      response: { uid, allowed },
    });
    server.handlers.set('/hold', ({ request }: { request: { uid: string } }) => answer(false, request.uid));
    await send('POST', '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations', {
      metadata: { name: 'hold' },
      webhooks: [
        {
          name: 'hold.example.com',
          clientConfig: { url: `${server.url}/hold`, caBundle: btoa(server.ca) },
          rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'] }],
          objectSelector: { matchLabels: { held: 'yes' } },
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
          timeoutSeconds: 30,
        },
      ],
    });
    await until('the webhook', async () => (await write({ held: 'yes' }, {})).body.message?.includes('denied'));

    const [arrived, released] = [deferred(), deferred()];
    server.handlers.set('/hold', async ({ request }: { request: { uid: string } }) => {
      arrived.resolve();
      await released.promise;
      return answer(true, request.uid);
    });
    // One of the apiserver's own writes may have the only seat for a moment.
    const { held } = await until('a write to get the seat', () => {
      const held = write({ held: 'yes' });
      return Promise.race([arrived.promise.then(() => ({ held })), held.then(() => undefined)]);
    });
    const refused = await write({});
    const [read, byAdmin] = [await send('GET', CONFIG_MAPS, undefined, AS_ANYBODY), await write({}, {})];
    released.resolve();
    return [refused.status, refused.headers['retry-after'], read.status, byAdmin.status, (await held).status];
  }

  expect(await answersOf(pair.upstream)).toEqual([429, '1', 200, 201, 201]);
  expect(await answersOf(pair.pinnace)).toEqual([429, '1', 200, 201, 201]);
});
