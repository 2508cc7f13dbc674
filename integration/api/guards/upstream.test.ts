// The same requests to Pinnace and to upstream's apiserver. Here the refusals' words must be the same too.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Status, TokenRequest } from '#api/types';
import { type JsonServer, startJsonServer } from '../../support/json-server.ts';
import { until } from '../../support/until.ts';
import { compare } from '../differential/compare.ts';
import { type Pair, type Send, startPair } from '../differential/pair.ts';
import { rule } from './objects.ts';
import { generateProviderKey, Providers } from './providers.ts';

type Step = (send: Send) => ReturnType<Send>;

const RBAC = 'rbac.authorization.k8s.io';
const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
const FLOW = '/apis/flowcontrol.apiserver.k8s.io/v1';

let pair: Pair;

const core = (namespace: string, resource: string) => `/api/v1/namespaces/${namespace}/${resource}`;
const as = (user?: string, group?: string): Record<string, string> => ({
  'user-agent': 'test',
  ...(user && { 'impersonate-user': user }),
  ...(group && { 'impersonate-group': group }),
});
const ask =
  (method: string, path: string, headers = as()): Step =>
  (send) =>
    send(method, path, undefined, headers);
const post =
  (path: string, name: string | undefined, rest: object = {}, headers = as()): Step =>
  (send) =>
    send('POST', path, { metadata: { name }, ...rest }, headers);
const patch =
  (path: string, change: object): Step =>
  (send) =>
    send('PATCH', path, change, { ...as(), 'content-type': 'application/merge-patch+json' });
const sized = (storage: string) => ({ resources: { requests: { storage } } });
const dryPod = (namespace: string, spec: object = {}, container: object = {}, headers = as()): Step =>
  post(
    `${core(namespace, 'pods')}?dryRun=All`,
    'a',
    { spec: { containers: [{ name: 'main', image: 'app:1', ...container }], ...spec } },
    headers,
  );
const namespace = (name: string, labels?: object): Step[] => [
  post('/api/v1/namespaces', name, { metadata: { name, labels } }),
  post(core(name, 'serviceaccounts'), 'default'),
];
const canI = (verb: string, resource: string): Step =>
  post('/apis/authorization.k8s.io/v1/subjectaccessreviews', undefined, {
    spec: { user: 'jane', resourceAttributes: { namespace: 'rbac', verb, resource } },
  });
const everyWrite = [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'] }];
const inPolicy = { namespaceSelector: { matchLabels: { policy: 'yes' } } };
const kubelet = as('system:node:one', 'system:nodes');

/** `stored` is done once and compared. `asked` changes nothing, and is repeated until upstream's caches have caught up. */
interface Story {
  readonly stored: Step[];
  readonly asked: Step[];
}

const stories: Record<string, Story> = {
  RBAC: {
    stored: [
      ...namespace('rbac'),
      post(`/apis/${RBAC}/v1/namespaces/rbac/roles`, 'reader', {
        rules: [rule('get', 'pods pods/log'), rule('create', 'roles', RBAC)],
      }),
      post(`/apis/${RBAC}/v1/namespaces/rbac/rolebindings`, 'reader', {
        roleRef: { kind: 'Role', name: 'reader' },
        subjects: [{ kind: 'User', name: 'jane' }],
      }),
    ],
    asked: [
      ...['pods/a', 'pods/a/log', 'pods/a/status', 'pods', 'secrets/a'].map((path) =>
        ask('GET', core('rbac', path), as('jane')),
      ),
      ...['/api/v1/nodes', '/metrics', '/apis/apps/v1/deployments'].map((path) => ask('GET', path, as('jane'))),
      ask('GET', '/api', as('system:anonymous')),
      post(`/apis/${RBAC}/v1/namespaces/rbac/roles`, 'more', { rules: [rule('delete', 'pods')] }, as('jane')),
      canI('delete', 'pods'),
      post('/apis/authorization.k8s.io/v1/subjectaccessreviews', undefined, { spec: { user: 'jane' } }),
      post('/apis/authentication.k8s.io/v1/selfsubjectreviews', undefined, {}, as('system:serviceaccount:a:b')),
      post(core('rbac', 'serviceaccounts/default/token'), undefined, { spec: { expirationSeconds: 60 } }),
      post(core('rbac', 'serviceaccounts/none/token'), undefined),
    ],
  },
  'a kubelet': {
    stored: [...namespace('nodes'), post('/api/v1/nodes', 'one', {}, kubelet)],
    asked: [post('/api/v1/nodes', 'two', {}, kubelet), ask('GET', core('nodes', 'secrets/a'), kubelet)],
  },
  'a plain pod': {
    stored: [...namespace('pods'), post('/apis/scheduling.k8s.io/v1/priorityclasses', 'high', { value: 9 })],
    asked: [
      ...[
        {},
        { priorityClassName: 'high' },
        { priorityClassName: 'none' },
        { serviceAccountName: 'none' },
        { runtimeClassName: 'none' },
        { tolerations: [{ operator: 'Exists' }] },
      ].map((spec) => dryPod('pods', spec)),
      dryPod('nowhere'),
      ask('DELETE', '/api/v1/namespaces/kube-system'),
    ],
  },
  'a LimitRange': {
    stored: [
      ...namespace('limits'),
      post(core('limits', 'limitranges'), 'range', {
        spec: {
          limits: [
            {
              type: 'Container',
              min: { cpu: '100m' },
              max: { cpu: '1' },
              default: { memory: '1Gi' },
              maxLimitRequestRatio: { cpu: '2' },
            },
          ],
        },
      }),
    ],
    asked: [
      { limits: { cpu: '1' } },
      { limits: { cpu: '2' } },
      { limits: { cpu: '50m' } },
      { requests: { cpu: '300m' } },
    ].map((resources) => dryPod('limits', {}, { resources })),
  },
  'a quota': {
    stored: [
      ...namespace('quota'),
      post(core('quota', 'resourcequotas'), 'quota', { spec: { hard: { cpu: '1', 'count/secrets': '0' } } }),
      patch(core('quota', 'resourcequotas/quota/status'), {
        status: { hard: { cpu: '1', 'count/secrets': '0' }, used: { cpu: '500m', 'count/secrets': '0' } },
      }),
    ],
    asked: [
      dryPod('quota'),
      ...['500m', '501m'].map((cpu) => dryPod('quota', {}, { resources: { requests: { cpu } } })),
      post(`${core('quota', 'secrets')}?dryRun=All`, 'a'),
    ],
  },
  'a claim that grows': {
    stored: [
      ...namespace('claims'),
      ...['fixed', 'elastic'].flatMap((name) => [
        post('/apis/storage.k8s.io/v1/storageclasses', name, {
          provisioner: 'example.com/disk',
          allowVolumeExpansion: name === 'elastic',
        }),
        post(core('claims', 'persistentvolumeclaims'), name, {
          spec: { storageClassName: name, accessModes: ['ReadWriteOnce'], ...sized('1Gi') },
        }),
        patch(core('claims', `persistentvolumeclaims/${name}/status`), {
          status: { phase: 'Bound', capacity: { storage: '1Gi' } },
        }),
      ]),
    ],
    asked: ['fixed', 'elastic'].map((name) =>
      patch(core('claims', `persistentvolumeclaims/${name}?dryRun=All`), { spec: sized('2Gi') }),
    ),
  },
  'a default or runtime class': {
    stored: [
      ...namespace('classes'),
      post('/apis/storage.k8s.io/v1/storageclasses', 'usual', {
        metadata: { name: 'usual', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
        provisioner: 'example.com/disk',
      }),
      post('/apis/node.k8s.io/v1/runtimeclasses', 'sandbox', {
        handler: 'sandbox',
        overhead: { podFixed: { cpu: '10m' } },
        scheduling: { nodeSelector: { sandbox: 'yes' } },
      }),
    ],
    asked: [
      post(`${core('classes', 'persistentvolumeclaims')}?dryRun=All`, 'a', {
        spec: { accessModes: ['ReadWriteOnce'], ...sized('1Gi') },
      }),
      dryPod('classes', { runtimeClassName: 'sandbox' }),
    ],
  },
  PodSecurity: {
    stored: namespace('restricted', { 'pod-security.kubernetes.io/enforce': 'restricted' }),
    asked: [
      dryPod('restricted'),
      dryPod(
        'restricted',
        { hostPID: true, securityContext: { runAsUser: 0 } },
        { securityContext: { privileged: true } },
      ),
    ],
  },
  'a policy and a webhook': {
    stored: [
      ...namespace('policy', { policy: 'yes' }),
      post(`${ADMISSION}/validatingadmissionpolicies`, 'named', {
        spec: {
          matchConstraints: { resourceRules: everyWrite },
          validations: [{ expression: 'object.metadata.name != "bad"' }],
        },
      }),
      post(`${ADMISSION}/validatingadmissionpolicybindings`, 'named', {
        spec: { policyName: 'named', validationActions: ['Deny'], matchResources: inPolicy },
      }),
      ...['mutating', 'validating'].flatMap((type) =>
        [
          {
            name: 'a.example.com',
            rules: everyWrite,
            failurePolicy: 'Ignore',
            ...inPolicy,
            clientConfig: { service: { namespace: 'a', name: 'b' } },
            sideEffects: 'None',
            admissionReviewVersions: ['v1'],
          },
          { name: 'short' },
        ].map((webhook) => post(`${ADMISSION}/${type}webhookconfigurations`, webhook.name, { webhooks: [webhook] })),
      ),
    ],
    asked: ['good', 'bad'].map((name) => post(`${core('policy', 'configmaps')}?dryRun=All`, name)),
  },
  'flow control': {
    stored: [
      post(`${FLOW}/prioritylevelconfigurations`, 'slow', {
        spec: { type: 'Limited', limited: { limitResponse: { type: 'Queue', queuing: {} } } },
      }),
      post(`${FLOW}/prioritylevelconfigurations`, 'free', { spec: { type: 'Exempt' } }),
      post(`${FLOW}/flowschemas`, 'slow', { spec: { priorityLevelConfiguration: { name: 'slow' } } }),
      post(`${FLOW}/flowschemas`, 'first', {
        spec: { matchingPrecedence: 1, priorityLevelConfiguration: { name: 'slow' } },
      }),
    ],
    asked: [],
  },
};

async function differencesOver(step: Step, between: Pair = pair): Promise<string[]> {
  const refusals = new Set<string | undefined>();
  const noting: Step = async (send) => {
    const reply = await step(send);
    if (reply.status === 403) refusals.add((reply.body as Status).message);
    return reply;
  };
  const differences = await compare(between, [{ title: '', ask: noting }]);
  // Upstream gives even a review, which is never stored, a field manager.
  const telling = differences.filter((line) => !line.includes('.managedFields: ours undefined'));
  return refusals.size > 1 ? [...telling, [...refusals].join(' is not ')] : telling;
}

/** The differences in what is stored. It throws if the answers to a question never agree. */
async function differencesIn({ stored, asked }: Story, between: Pair = pair): Promise<string[]> {
  const differences: string[] = [];
  for (const step of stored) differences.push(...(await differencesOver(step, between)));
  for (const step of asked) {
    await until('the answers to agree', async () => {
      expect(await differencesOver(step, between)).toEqual([]);
      return true;
    });
  }
  return differences;
}

describe('by default', () => {
  beforeAll(async () => void (pair = await startPair()));
  afterAll(() => pair?.stop());

  test.concurrent.each(Object.entries(stories))('%s is treated as upstream treats it', async (_, story) => {
    expect(await differencesIn(story)).toEqual([]);
  });

  test("the issuer's documents have upstream's fields, and only service accounts may read them", async () => {
    for (const path of ['/.well-known/openid-configuration', '/openid/v1/jwks']) {
      expect(await differencesIn({ stored: [], asked: [ask('GET', path, as('nobody'))] })).toEqual([]);
      const read = ask('GET', path, as('system:serviceaccount:default:default'));
      const [ours, theirs] = [await read(pair.pinnace), await read(pair.upstream)];
      expect([ours.status, theirs.status]).toEqual([200, 200]);
      const fieldsOf = (text: string) => text.match(/"\w+":/g)?.sort();
      expect(fieldsOf(ours.text)).toEqual(fieldsOf(theirs.text));
    }
  });
});

describe('with the optional mechanisms', () => {
  const EVENT_BURSTS = { SourceAndObject: 2, User: 10, Namespace: 30, Server: 90 };
  let server: JsonServer;
  let providers: Providers;

  beforeAll(async () => {
    server = await startJsonServer();
    providers = new Providers(server);
    providers.publishKeys();
    pair = await startPair({
      ...providers.flags(Object.entries(EVENT_BURSTS).map(([type, burst]) => ({ type, burst, qps: 1 }))),
      'authorization-mode': 'AlwaysDeny,Node,RBAC,Webhook,ABAC',
      'enable-bootstrap-token-auth': true,
      'enable-admission-plugins': 'AlwaysAdmit,NodeRestriction,AlwaysPullImages,ImagePolicyWebhook,EventRateLimit',
    });
  });
  afterAll(async () => {
    await pair.stop();
    providers.close();
  });

  const whoIs = (token: string): Step =>
    post(
      '/apis/authentication.k8s.io/v1/selfsubjectreviews',
      undefined,
      {},
      { ...as(), authorization: `Bearer ${token}` },
    );
  const identify = (...tokens: string[]) =>
    differencesIn({ stored: [], asked: tokens.map(whoIs) }, { ...pair, ...pair.strangers });

  test.concurrent('the token file and the token webhook name the same users', async () => {
    expect(await identify('sesame', 'sesam', 'vouched', 'broken')).toEqual([]);
  });

  test.concurrent('bootstrap tokens and service account tokens name the same users', async () => {
    const secret = (id: string, more: object = {}) =>
      post(core('kube-system', 'secrets'), `bootstrap-token-${id}`, {
        type: 'bootstrap.kubernetes.io/token',
        stringData: {
          'token-id': id,
          'token-secret': '0123456789abcdef',
          'usage-bootstrap-authentication': 'true',
          ...more,
        },
      });
    const stored = [
      secret('aaaaaa', { 'auth-extra-groups': 'system:bootstrappers:east' }),
      secret('bbbbbb', { expiration: '2000-01-01T00:00:00Z' }),
      secret('cccccc', { 'usage-bootstrap-authentication': 'false' }),
      ...namespace('accounts'),
    ];
    expect(await differencesIn({ stored, asked: [] })).toEqual([]);
    expect(
      await identify(
        ...['aaaaaa', 'bbbbbb', 'cccccc'].map((id) => `${id}.0123456789abcdef`),
        'aaaaaa.fedcba9876543210',
      ),
    ).toEqual([]);

    const withOwnToken =
      (audiences: string[]): Step =>
      async (send) => {
        const path = core('accounts', 'serviceaccounts/default/token');
        const { body } = await send<TokenRequest>('POST', path, { spec: { audiences } });
        return whoIs(body.status.token)(send === pair.pinnace ? pair.strangers.pinnace : pair.strangers.upstream);
      };
    expect(await differencesIn({ stored: [], asked: [withOwnToken([]), withOwnToken(['vault'])] })).toEqual([]);
  });

  test.concurrent("admission webhooks' patches, refusals and failures have the same effect", async () => {
    server.handlers.set('/admit', ({ apiVersion, kind, request: { uid, name } }: any) => {
      const patch = btoa(JSON.stringify([{ op: 'add', path: '/data', value: { seen: name } }]));
      const verdict =
        name === 'good'
          ? { allowed: true, patch, patchType: 'JSONPatch' }
          : { allowed: false, status: { code: 403, message: 'no' } };
      return { apiVersion, kind, response: name === 'garbled' ? undefined : { uid, ...verdict } };
    });
    const clientConfig = { url: `${server.url}/admit`, caBundle: btoa(server.ca) };
    const hook = {
      name: 'a.example.com',
      rules: everyWrite,
      ...inPolicy,
      clientConfig,
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    };
    const stored = [
      ...namespace('hooked', { policy: 'yes' }),
      post(`${ADMISSION}/mutatingwebhookconfigurations`, 'a', { webhooks: [hook] }),
    ];
    const asked = ['bad', 'good', 'garbled'].map((name) => post(`${core('hooked', 'configmaps')}?dryRun=All`, name));
    expect(await differencesIn({ stored, asked })).toEqual([]);
  });

  test.concurrent('the same ID tokens count, for the same users', async () => {
    const claims = [
      {},
      { groups: 'one' },
      { groups: undefined },
      { aud: ['other', 'kubernetes'] },
      { aud: 'other' },
      { exp: 1 },
      { nbf: 3e9 },
      { sub: 7 },
      { iss: 'https://127.0.0.1:1' },
    ];
    const tokens = [...claims.map((each) => providers.idToken(each)), providers.idToken({}, generateProviderKey())];
    expect(await identify(...(await Promise.all(tokens)))).toEqual([]);
  });

  test.concurrent('ABAC and the authorization webhook decide alike', async () => {
    const paths = [
      core('project-caribou', 'pods/none'),
      core('a', 'pods/none'),
      core('a', 'events/none'),
      '/api/v1/nodes/none',
      '/apis/apps/v1/namespaces/a/deployments/none',
    ];
    const asked = ['alice', 'kubelet', 'bob', 'eve', 'walter'].flatMap((user) =>
      ['GET', 'DELETE'].flatMap((method) => paths.map((path) => ask(method, path, as(user)))),
    );
    const elsewhere = [
      ask('GET', core('a', 'pods/vetoed'), as('alice')),
      ...['get', 'delete'].map((verb) =>
        post('/apis/authorization.k8s.io/v1/subjectaccessreviews', undefined, {
          spec: { user: 'eve', groups: ['system:authenticated'], nonResourceAttributes: { verb, path: '/nowhere' } },
        }),
      ),
    ];
    expect(
      await differencesIn({
        stored: [],
        asked: [...asked, ...elsewhere, ask('GET', core('a', 'pods/broken'), as('alice'))],
      }),
    ).toEqual([]);
  });

  test.concurrent('the image policy and AlwaysPullImages treat pods alike', async () => {
    const asked = ['fine', 'banned'].map((image) => dryPod('images', {}, { image, imagePullPolicy: 'Never' }));
    expect(await differencesIn({ stored: namespace('images'), asked })).toEqual([]);
  });

  // Upstream's slowest rate is one a second, so how many pass varies. The order in which the limits are met does not.
  test.concurrent('a flood of Events meets each kind of limit alike', async () => {
    const spread = ['object', 'user', 'namespace'] as const;
    await differencesIn({
      stored: ['events', ...Array.from({ length: 10 }, (_, at) => `events-${at}`)].flatMap(
        (name) => namespace(name)[0]!,
      ),
      asked: [],
    });
    async function refusalsBy(send: Send) {
      const refusals = [];
      for (const width of [0, 1, 2, 3]) {
        const varies = spread.slice(0, width);
        for (let count = 0; refusals.length === width; count++) {
          const pick = (what: (typeof spread)[number], name: string, among = Infinity) =>
            varies.includes(what) ? `${name}-${count % among}` : name;
          const inside = pick('namespace', 'events', 10);
          const event = {
            metadata: { generateName: 'e-' },
            involvedObject: { namespace: inside, name: pick('object', `o${width}`) },
          };
          const { status, body } = await send<Status>(
            'POST',
            core(inside, 'events'),
            event,
            as(pick('user', `u${width}`), 'system:masters'),
          );
          if (status !== 201)
            refusals.push(`${status} ${body.message?.replace(/^Too many requests: | for key.*/g, '')}`);
        }
      }
      return refusals;
    }
    const expected = Object.keys(EVENT_BURSTS).map((type) => `429 limit reached on type ${type}`);
    expect(await Promise.all([pair.pinnace, pair.upstream].map(refusalsBy))).toEqual([expected, expected]);
  });

  test.concurrent('neither grants anything when a webhook fails or contradicts itself', async () => {
    await differencesIn({ stored: namespace('broken'), asked: [] });
    const steps = [
      dryPod('broken', {}, { image: 'broken' }),
      ask('GET', core('a', 'pods/broken'), as('walter')),
      ask('GET', core('a', 'pods/vetoed'), as('walter')),
    ];
    const codesOf = (send: Send) => Promise.all(steps.map(async (step) => (await step(send)).status));
    expect(await Promise.all([pair.pinnace, pair.upstream].map(codesOf))).toEqual([
      [403, 403, 403],
      [403, 500, 500],
    ]);
  });
});
