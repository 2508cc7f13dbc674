// The mechanisms that are off by default, all switched on in one cluster.
import type { KeyObject } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ConfigMap, Event, Pod, Secret } from '#api/kinds';
import { PodMetrics } from '#api/metrics';
import type { SelfSubjectReview } from '#api/types';
import type { Client } from '#client/client';
import { bearer, Callers, type Credentials, DOORS, outcome } from '../../support/callers.ts';
import { type Cluster, startCluster } from '../../support/cluster.ts';
import { freePorts } from '../../support/free-ports.ts';
import { type JsonServer, startJsonServer } from '../../support/json-server.ts';
import { until } from '../../support/until.ts';
import { grant, makeNamespace, pod, rule } from './objects.ts';
import { generateProviderKey, Providers } from './providers.ts';

let cluster: Cluster;
let callers: Callers;
let admin: Client;
let server: JsonServer;
let providers: Providers;
let insecurePort: number | undefined;

const policy = (name: string, spec: object) => ({
  apiVersion: 'policy/v1beta1',
  kind: 'PodSecurityPolicy',
  metadata: { name },
  spec: {
    volumes: ['secret'],
    ...Object.fromEntries(
      ['seLinux', 'runAsUser', 'fsGroup', 'supplementalGroups'].map((field) => [field, { rule: 'RunAsAny' }]),
    ),
    ...spec,
  },
});

beforeAll(async () => {
  server = await startJsonServer();
  [insecurePort] = await freePorts(1);
  providers = new Providers(server);
  const flags = {
    ...providers.flags([{ type: 'Namespace', qps: 0.001, burst: 2 }]),
    'token-auth-file': providers.file('marked-tokens.csv', '\uFEFFsesame,tina,1,"a,b"\r\n\r\n'),
    'basic-auth-file': providers.file('passwords.csv', 'pass:word,bert,2\n'),
    'anonymous-auth': false,
    'insecure-port': insecurePort,
    'enable-admission-plugins':
      'AlwaysAdmit,AlwaysPullImages,DenyEscalatingExec,ImagePolicyWebhook,EventRateLimit,PodSecurityPolicy,InitialResources',
    'ir-sample-interval': '200ms',
  };
  const args = Object.entries(flags).map(([name, value]) => `--apiserver-arg=--${name}=${value}`);
  cluster = await startCluster({
    nodes: 1,
    args: ['--without=scheduler,kube-proxy,nats', '--timing=upstream', ...args],
  });
  callers = new Callers(cluster);
  admin = cluster.client;
  const ranges = [{ min: 1000, max: 2000 }];
  await cluster.apply(
    policy('open', { privileged: true, hostPID: true }),
    policy('strict', { runAsUser: { rule: 'MustRunAs', ranges } }),
  );
});

afterAll(async () => {
  callers.close();
  providers.close();
  await cluster.destroy();
});

/** The user's name and groups, or the code of the refusal. */
async function identify(credentials: Credentials) {
  const review = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const { status, body } = await callers.http(credentials)<SelfSubjectReview>(
    'POST',
    '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    review,
  );
  return status === 201
    ? [body.status.userInfo?.username, ...(body.status.userInfo?.groups ?? []).slice(0, -1)].join(' ')
    : status;
}

describe.concurrent('authentication', () => {
  test('the token file and the password file let in whom they list', async () => {
    const basic = (text: string) => ({ headers: { authorization: `Basic ${btoa(text)}` } });
    const tries = [
      bearer('sesame'),
      bearer('sesam'),
      basic('bert:pass:word'),
      basic('bert:pass'),
      basic('tina:sesame'),
      {},
    ];
    expect(await Promise.all(tries.map(identify))).toEqual(['tina a b', 401, 'bert', 401, 401, 401]);
  });

  test("the token webhook's answers are remembered, and its failures are not", async () => {
    const answers = [];
    for (const token of ['vouched', 'vouched', 'unknown', 'broken', 'broken'])
      answers.push(await identify(bearer(token)));
    expect(answers).toEqual(['wendy', 'wendy', 401, 401, 401]);
    expect(providers.reviewedTokens.filter((token) => token === 'vouched' || token === 'broken')).toEqual([
      'vouched',
      'broken',
      'broken',
    ]);
  });

  test('an ID token counts once its provider is up, if it is signed, current and meant for the cluster', async () => {
    const sign = async (claims: object, key?: KeyObject) => bearer(await providers.idToken(claims, key));
    expect(await identify(await sign({}))).toBe(401);
    providers.publishKeys();
    await until('the provider to be found', async () => (await identify(await sign({}))) === `${server.url}#olga ops`);
    const otherKey = generateProviderKey();
    for (const token of [
      sign({ aud: 'other' }),
      sign({ exp: 1 }),
      sign({ iss: 'https://other' }),
      sign({}, otherKey),
    ]) {
      expect(await identify(await token)).toBe(401);
    }
  });

  test('the insecure port asks for nothing, but does not serve a web page', async () => {
    const url = `http://127.0.0.1:${insecurePort}/api/v1/secrets`;
    expect((await fetch(url)).status).toBe(200);
    expect((await fetch(url, { headers: { origin: 'https://example.com' } })).status).toBe(401);
  });
});

describe.concurrent.each(DOORS)('through %s', (door) => {
  /** What is allowed gets as far as not finding the object. */
  const may = async (
    user: string,
    verb: 'get' | 'delete',
    kind: typeof Pod | typeof Secret | typeof Event,
    namespace: string,
    name = 'none',
  ) => (await outcome((await callers.as(door, user)).call({ verb, kind, namespace, name }))).startsWith('404');

  test('the ABAC example allows what its comments say', async () => {
    const allowed = [
      may('alice', 'delete', Secret, 'a'),
      may('kubelet', 'get', Pod, 'a'),
      may('kubelet', 'delete', Event, 'a'),
      may('bob', 'get', Pod, 'project-caribou'),
    ];
    const refused = [
      may('kubelet', 'delete', Pod, 'a'),
      may('bob', 'get', Pod, 'a'),
      may('bob', 'get', Secret, 'project-caribou'),
      may('eve', 'get', Pod, 'a'),
    ];
    expect(await Promise.all([...allowed, ...refused])).toEqual([true, true, true, true, false, false, false, false]);
    expect((await callers.http(callers.certificate('eve'))('GET', '/openid/v1/jwks')).status).toBe(200);
  });

  test('the authorization webhook allows, overrules the authorizers after it, and grants nothing by failing', async () => {
    const answers = [
      may('walter', 'get', Pod, 'a'),
      may('alice', 'get', Pod, 'a', 'vetoed'),
      may('walter', 'get', Pod, 'a', 'broken'),
    ];
    expect(await Promise.all(answers)).toEqual([true, false, false]);
  });

  test('images are always pulled, and only those that the image policy allows', async () => {
    const namespace = await makeNamespace(admin, `images-${door}`);
    const client = await callers.as(door, 'tester', ['system:masters']);
    const run = (image: string) => client.create(Pod, pod(namespace, image, {}, { image, imagePullPolicy: 'Never' }));
    expect((await run('fine')).spec.containers[0]?.imagePullPolicy).toBe('Always');
    expect(await outcome(run('banned'))).toMatch(/^403 .*denied one or more images: banned/);
    expect(await outcome(run('broken'))).toMatch(/^403/);
  });

  test("a namespace's Events are held to their rate, and its other writes are not", async () => {
    const namespace = await makeNamespace(admin, `events-${door}`);
    const client = await callers.as(door, 'tester', ['system:masters']);
    const outcomes = [];
    for (const name of ['a', 'b', 'c'])
      outcomes.push(
        await outcome(client.create(Event, { metadata: { namespace, name }, involvedObject: { namespace } })),
      );
    expect(outcomes).toEqual(['ok', 'ok', `429 limit reached on type Namespace for key ${namespace}`]);
    expect(await outcome(client.create(ConfigMap, { metadata: { namespace, name: 'a' } }))).toBe('ok');
  });

  test('a pod must meet a PodSecurityPolicy that its creator may use', async () => {
    const namespace = await makeNamespace(admin, `policies-${door}`);
    const client = await callers.as(door, `dev-${door}`);
    await grant(admin, `dev-${door}`, namespace, rule('create', 'pods'));
    expect(await outcome(client.create(Pod, pod(namespace, 'a')))).toMatch(/^403 .*unable to admit pod: \[\]$/);
    await grant(admin, `dev-${door}`, namespace, rule('use', 'podsecuritypolicies', 'policy', ['strict']));
    expect(await client.create(Pod, pod(namespace, 'a'))).toMatchObject({
      metadata: { annotations: { 'kubernetes.io/psp': 'strict' } },
      spec: { containers: [{ securityContext: { runAsUser: 1000 } }] },
    });
    expect(await outcome(client.create(Pod, pod(namespace, 'b', { hostPID: true })))).toMatch(
      /^403 .*Host PID is not allowed/,
    );
  });
});

describe.concurrent('admission', () => {
  test('there is no exec into a privileged pod', async () => {
    const namespace = await makeNamespace(admin, 'exec');
    await admin.create(Pod, pod(namespace, 'root', {}, { securityContext: { privileged: true } }));
    await admin.create(Pod, pod(namespace, 'plain'));
    const exec = (name: string) =>
      cluster.request('GET', `/api/v1/namespaces/exec/pods/${name}/exec?command=ls&stdout=true`);
    expect((await exec('root')).text).toContain('cannot exec into or attach to a privileged container');
    expect((await exec('plain')).status).not.toBe(403);
  });

  test("a container that asks for nothing gets its image's measured usage", async () => {
    const namespace = await makeNamespace(admin, 'measured');
    const annotations = { 'simulated.pinnace.dev/cpu': '250m', 'simulated.pinnace.dev/memory': '64Mi' };
    await admin.create(Pod, {
      ...pod(namespace, 'first', { nodeName: 'node-1' }, { image: 'measured:1' }),
      metadata: { namespace, name: 'first', annotations },
    });
    await until('a measurement', () => admin.get(PodMetrics, { namespace, name: 'first' }));
    const requests = await until('an estimate', async () => {
      const { spec } = await admin.create(Pod, pod(namespace, 'next', {}, { image: 'measured:2' }), {
        options: { dryRun: 'All' },
      });
      return spec.containers[0]?.resources?.requests;
    });
    expect(requests).toEqual({ cpu: '250m', memory: '64Mi' });
    const overRest = await callers.as('rest', 'tester', ['system:masters']);
    const { spec } = await overRest.create(Pod, pod(namespace, 'next', {}, { image: 'measured:2' }));
    expect(spec.containers[0]?.resources?.requests).toEqual(requests);
  });
});
