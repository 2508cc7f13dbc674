// Seats are filled with writes that a webhook holds, so nothing here depends on how fast anything is.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  ConfigMap,
  FlowSchema,
  Lease,
  Namespace,
  Pod,
  PriorityLevelConfiguration,
  Secret,
  ValidatingWebhookConfiguration,
} from '#api/kinds';
import type { Client, Transport } from '#client/client';
import { connect } from '#client/connect';
import { type Clock, systemClock } from '#process/clock';
import { deferred } from '#process/deferred';
import { bearer, Callers, DOORS, outcome } from '../../support/callers.ts';
import { type Cluster, startCluster } from '../../support/cluster.ts';
import { type JsonServer, startJsonServer } from '../../support/json-server.ts';
import { until } from '../../support/until.ts';
import { grant, pod, rule } from './objects.ts';

const namespace = 'default';
const TOO_MANY = '429 Too many requests, please try again later.';

let cluster: Cluster;
let callers: Callers;
let server: JsonServer;

function useCluster(...flags: string[]): void {
  beforeAll(async () => {
    server = await startJsonServer();
    cluster = await startCluster({
      args: [
        '--without=scheduler,controller-manager,kube-proxy,nats',
        ...flags.map((flag) => `--apiserver-arg=${flag}`),
      ],
    });
    callers = new Callers(cluster);
    const rules = [
      { operations: ['CREATE' as const], apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'] },
    ];
    const clientConfig = { url: `${server.url}/hold`, caBundle: btoa(server.ca) };
    const webhook = {
      name: 'hold.example.com',
      clientConfig,
      rules,
      sideEffects: 'None' as const,
      admissionReviewVersions: ['v1'],
      timeoutSeconds: 30,
    };
    await cluster.client.create(ValidatingWebhookConfiguration, {
      metadata: { name: 'hold' },
      webhooks: [{ ...webhook, objectSelector: { matchLabels: { held: 'yes' } } }],
    });
    await cluster.client.get(Namespace, { name: namespace });
  });

  afterAll(async () => {
    callers.close();
    server.close();
    await cluster.destroy();
  });
}

/** `arrived` names the writes that have got a seat, in that order. They keep it until `release`. */
function holdWrites() {
  const arrived: string[] = [];
  const released = deferred();
  server.handlers.set('/hold', async ({ request }: any) => {
    arrived.push(request.userInfo.username);
    await released.promise;
    return { response: { uid: request.uid, allowed: true } };
  });
  return { arrived, release: released.resolve };
}

const write = (client: Client<Transport>, held = 'yes') =>
  outcome(client.create(ConfigMap, { metadata: { namespace, generateName: 'c-', labels: { held } } }));

async function renewLease(client: Client<Transport>, name: string) {
  await cluster.client.create(Lease, { metadata: { namespace, name }, spec: {} });
  return outcome(client.patch(Lease, { namespace, name }, { spec: { holderIdentity: 'me' } }));
}

const mayWrite = (user: string) =>
  grant(
    cluster.client,
    user,
    namespace,
    rule('create list', 'configmaps'),
    rule('patch', 'leases', 'coordination.k8s.io'),
  );

async function metric(name: string, level: string): Promise<number> {
  const lines = (await cluster.request('GET', '/metrics')).text.split('\n');
  const ours = lines.filter(
    (line) => line.startsWith(`apiserver_flowcontrol_${name}{`) && line.includes(`priority_level="${level}"`),
  );
  return ours.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

describe('with priority and fairness', () => {
  useCluster('--max-requests-inflight=50', '--max-mutating-requests-inflight=50');

  /** A level with one seat, for the members of the group of the same name. */
  async function addLevel(name: string, limitResponse: object) {
    const { client } = cluster;
    await client.create(PriorityLevelConfiguration, {
      metadata: { name },
      spec: {
        type: 'Limited',
        limited: { nominalConcurrencyShares: 1, limitResponse: { type: 'Queue', ...limitResponse } },
      },
    });
    const resourceRules = [{ verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'] }];
    const rules = [{ subjects: [{ kind: 'Group', group: { name } }], resourceRules }];
    await client.create(FlowSchema, {
      metadata: { name },
      spec: { priorityLevelConfiguration: { name }, distinguisherMethod: { type: 'ByUser' }, rules },
    });
    await until(
      'the schema to find its level',
      async () => (await client.get(FlowSchema, { name })).status.conditions?.[0]?.status === 'False',
    );
  }

  test.each(DOORS)(
    'through %s, a flood fills only its own queues, and holds up neither other levels nor leases',
    async (door) => {
      await addLevel(door, { queuing: { queues: 64, handSize: 1, queueLengthLimit: 5 } });
      await Promise.all(['elephant', 'mouse', 'outsider'].map(mayWrite));
      const [elephant, mouse] = [await callers.as(door, 'elephant', [door]), await callers.as(door, 'mouse', [door])];
      const { arrived, release } = holdWrites();

      const flood = Array.from({ length: 10 }, () => write(elephant));
      await until('the overflow', async () => (await metric('rejected_requests_total', door)) === 4);
      const small = write(mouse);
      await until('the mouse to queue', async () => (await metric('current_inqueue_requests', door)) === 6);
      expect(await write(await callers.as(door, 'outsider'), 'no')).toBe('ok');
      expect(await renewLease(elephant, door)).toBe('ok');

      release();
      expect((await Promise.all(flood)).sort()).toEqual([...Array(4).fill(TOO_MANY), ...Array(6).fill('ok')]);
      expect(await small).toBe('ok');
      // It came last, and waits for the write that has the seat and at most one more.
      expect(arrived.indexOf('mouse')).toBeLessThanOrEqual(2);
    },
  );

  test('a level without queues refuses at once, and says when to come back', async () => {
    await addLevel('abrupt', { type: 'Reject' });
    await mayWrite('hasty');
    const credentials = callers.certificate('hasty', ['abrupt']);
    const { arrived, release } = holdWrites();
    const first = write(callers.rest(credentials));
    await until('the seat to be taken', () => arrived.length === 1);
    const { status, headers } = await callers.http(credentials)('GET', `/api/v1/namespaces/${namespace}/configmaps`);
    release();
    expect([status, headers['retry-after'], await first]).toEqual([429, '1', 'ok']);
  });

  test("the example's three pod listers share one priority level, and only for listing pods", async () => {
    await cluster.kubectl('apply', '-f', 'examples/access/pod-listers.yaml');
    const { uid } = (await cluster.client.get(PriorityLevelConfiguration, { name: 'restrict-pod-lister' })).metadata;
    for (const name of ['podlister-0', 'podlister-1', 'podlister-2']) {
      const credentials = bearer((await cluster.kubectl('create', 'token', name, '-n', 'demo')).trim());
      const levelOf = async (path: string) =>
        (await callers.http(credentials)('GET', path)).headers['x-kubernetes-pf-prioritylevel-uid'];
      expect(await outcome(callers.rest(credentials).list(Pod, { namespace: 'demo' }))).toBe('ok');
      expect(await levelOf('/api/v1/namespaces/demo/pods')).toBe(uid);
      expect(await levelOf('/api')).not.toBe(uid);
    }
  });

  test('a client with a rate limit holds back what is past its burst, but never a lease', async () => {
    const { kubeconfig, status } = cluster;
    const due = deferred();
    // Its time stands still, and the rate limit's wait of half a second ends when the test says.
    const clock: Clock = {
      ...systemClock,
      monotonicMs: () => 0,
      after: (delayMs, action) =>
        delayMs === 500 ? (void due.promise.then(action), () => {}) : systemClock.after(delayMs, action),
    };
    const client = connect(
      { kubeconfig, apiservers: (await status()).apiservers, 'kube-api-qps': 2, 'kube-api-burst': 1 },
      clock,
    );
    expect(await outcome(client.list(Pod))).toBe('ok');
    const held = outcome(client.list(Pod));
    expect(await renewLease(client, 'limited')).toBe('ok');
    expect(await Promise.race([held, Promise.resolve('waiting')])).toBe('waiting');
    due.resolve();
    expect(await held).toBe('ok');
    client.close();
  });

  test('long lists take turns, and every one of them is answered', async () => {
    await cluster.client.create(Secret, {
      metadata: { namespace, name: 'large' },
      stringData: { text: 'x'.repeat(400_000) },
    });
    await grant(cluster.client, 'lister', namespace, rule('list', 'secrets'));
    const clients = await Promise.all(DOORS.map((door) => callers.as(door, 'lister')));
    const lists = await Promise.all(
      clients.flatMap((client) => Array.from({ length: 10 }, () => client.list(Secret, { namespace }))),
    );
    expect(lists.map(({ items }) => items.length)).toEqual(Array(20).fill(1));
    await until(
      'every seat to be free',
      async () => (await metric('current_executing_requests', 'global-default')) === 0,
    );
  });

  test('v1alpha1 has assuredConcurrencyShares for what v1 calls nominal', async () => {
    const level = (assuredConcurrencyShares: number) => ({
      apiVersion: 'flowcontrol.apiserver.k8s.io/v1alpha1',
      kind: 'PriorityLevelConfiguration',
      metadata: { name: 'old' },
      spec: { type: 'Limited', limited: { assuredConcurrencyShares, limitResponse: { type: 'Reject' } } },
    });
    for (const shares of [5, 6]) {
      await cluster.apply(level(shares));
      expect(
        (await cluster.client.get(PriorityLevelConfiguration, { name: 'old' })).spec.limited?.nominalConcurrencyShares,
      ).toBe(shares);
    }
    expect(
      (await cluster.request('GET', '/apis/flowcontrol.apiserver.k8s.io/v1alpha1/prioritylevelconfigurations/old'))
        .body,
    ).toMatchObject(level(6));
  });
});

describe('with plain limits on requests in flight', () => {
  useCluster(
    '--enable-priority-and-fairness=false',
    '--max-mutating-requests-inflight=2',
    '--authorization-mode=AlwaysDeny,AlwaysAllow',
    '--enable-admission-plugins=SecurityContextDeny',
    '--disable-admission-plugins=ServiceAccount',
  );

  test.each(DOORS)(
    'through %s, a write over the limit is refused, while reads, leases and the admin pass',
    async (door) => {
      const client = await callers.as(door, 'anybody');
      const { arrived, release } = holdWrites();
      const held = [write(client), write(client)];
      await until('both seats to be taken', () => arrived.length === 2);
      expect(await write(client, 'no')).toBe(TOO_MANY);
      expect([
        await outcome(client.list(ConfigMap)),
        await renewLease(client, door),
        await write(cluster.client, 'no'),
      ]).toEqual(['ok', 'ok', 'ok']);
      release();
      expect([...(await Promise.all(held)), await write(client, 'no')]).toEqual(['ok', 'ok', 'ok']);
    },
  );

  test.each(DOORS)('through %s, SecurityContextDeny refuses a pod that picks its user', async (door) => {
    const client = await callers.as(door, 'anybody');
    expect(await outcome(client.create(Pod, pod(namespace, door, { securityContext: { runAsUser: 5 } })))).toMatch(
      /^403 .*runAsUser is forbidden/,
    );
    expect(await outcome(client.create(Pod, pod(namespace, door)))).toBe('ok');
  });
});
