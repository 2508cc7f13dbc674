// Who gets in, and what they may do, in a cluster with the default settings.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { createLocalJWKSet, type JSONWebKeySet, jwtVerify } from 'jose';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import * as kinds from '#api/kinds';
import {
  CertificateSigningRequest,
  ClusterRole,
  ConfigMap,
  Lease,
  Node,
  Pod,
  Role,
  RoleBinding,
  Secret,
  ServiceAccount,
} from '#api/kinds';
import type { SelfSubjectReview, TokenRequest, TokenRequestSpec } from '#api/types';
import type { Client, Transport } from '#client/client';
import { generateKey, issue, signerOf } from '#lab/pki/certificates';
import { bearer, Callers, type Credentials, DOORS, outcome } from '../../support/callers.ts';
import { type Cluster, startCluster } from '../../support/cluster.ts';
import { until } from '../../support/until.ts';
import { grant, makeNamespace, pod, rule } from './objects.ts';

const RBAC = Role.group;
const ELEVEN_YEARS_MS = 11 * 365 * 86_400_000;

let cluster: Cluster;
let callers: Callers;
let admin: Client;

beforeAll(async () => {
  cluster = await startCluster({ args: ['--without=scheduler,kube-proxy', '--timing=upstream'] });
  callers = new Callers(cluster);
  admin = cluster.client;
});

afterAll(async () => {
  callers.close();
  await cluster.destroy();
});

const whoAmI = async (client: Client<Transport>) =>
  ((await client.create(kinds.SelfSubjectReview, { metadata: {} })) as SelfSubjectReview).status.userInfo;

async function requestToken(
  client: Client<Transport>,
  namespace: string,
  name: string,
  spec: Partial<TokenRequestSpec> = {},
) {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec };
  const call = { verb: 'create', kind: ServiceAccount, namespace, name, subresource: 'token', body } as const;
  return (await client.call<TokenRequest>(call)).value.status.token;
}

const boundTo = ({ metadata: { name, uid } }: Pod) => ({
  boundObjectRef: { kind: 'Pod', apiVersion: 'v1', name, uid },
});

describe.concurrent.each(DOORS)('through %s', (door) => {
  test("a certificate's common name is the user, and its organizations are the groups", async () => {
    expect(await whoAmI(await callers.as(door, 'Smith, J\nO=system:masters', ['a+b', 'c']))).toMatchObject({
      username: 'Smith, J\nO=system:masters',
      groups: ['a+b', 'c', 'system:authenticated'],
    });
  });

  test('a role allows its verbs on its names in its namespace, and only while it is bound', async () => {
    const namespace = await makeNamespace(admin, `roles-${door}`);
    const client = await callers.as(door, `reader-${door}`);
    await admin.create(ConfigMap, { metadata: { namespace, name: 'open' } });
    await grant(admin, `reader-${door}`, namespace, rule('get list', 'configmaps', '', ['open']));

    expect(await outcome(client.get(ConfigMap, { namespace, name: 'open' }))).toBe('ok');
    expect(await outcome(client.list(ConfigMap, { namespace, fieldSelector: 'metadata.name=open' }))).toBe('ok');
    expect(await outcome(client.list(ConfigMap, { namespace }))).toMatch(/^403/);
    expect(await outcome(client.delete(ConfigMap, { namespace, name: 'open' }))).toMatch(/^403/);
    expect(await outcome(client.get(ConfigMap, { namespace: 'default', name: 'open' }))).toBe(
      `403 configmaps "open" is forbidden: User "reader-${door}" cannot get resource "configmaps" in API group "" in the namespace "default"`,
    );
    await admin.call({ verb: 'deletecollection', kind: RoleBinding, namespace });
    await until('the refusal', async () =>
      (await outcome(client.get(ConfigMap, { namespace, name: 'open' }))).startsWith('403'),
    );
  });

  test('nobody grants what they do not hold, except with escalate or bind', async () => {
    const namespace = await makeNamespace(admin, `escalate-${door}`);
    const user = `granter-${door}`;
    const client = await callers.as(door, user);
    const role = (name: string, verbs: string) =>
      client.create(Role, { metadata: { namespace, name }, rules: [rule(verbs, 'pods')] });
    const bindEdit = () =>
      client.create(RoleBinding, {
        metadata: { namespace, name: 'edit' },
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'edit' },
        subjects: [{ kind: 'User', name: 'friend' }],
      });
    await grant(admin, user, namespace, rule('create', 'roles rolebindings', RBAC), rule('get', 'pods'));

    expect(await outcome(role('same', 'get'))).toBe('ok');
    expect(await outcome(role('more', 'get delete'))).toMatch(/^403 .*not currently held:\n.*"delete"/);
    expect(await outcome(bindEdit())).toMatch(/^403 .*not currently held/);
    await grant(admin, user, namespace, rule('escalate', 'roles', RBAC), rule('bind', 'clusterroles', RBAC, ['edit']));
    expect([await outcome(role('more', 'get delete')), await outcome(bindEdit())]).toEqual(['ok', 'ok']);
  });

  test('a kubelet reads only what its pods use, and writes only what is its own', async () => {
    const namespace = await makeNamespace(admin, `node-${door}`);
    const [own, other] = [`own-${door}`, `other-${door}`];
    const kubelet = await callers.as(door, `system:node:${own}`, ['system:nodes']);
    await kubelet.create(Node, { metadata: { name: own }, spec: {} });
    await admin.create(Node, { metadata: { name: other }, spec: {} });
    const [mine, theirs] = (await Promise.all(
      [own, other].map(async (name) => {
        await admin.create(Secret, { metadata: { namespace, name } });
        return admin.create(Pod, pod(namespace, name, { nodeName: name }, { envFrom: [{ secretRef: { name } }] }));
      }),
    )) as [Pod, Pod];
    const lease = (name: string) => ({ metadata: { namespace: 'kube-node-lease', name }, spec: {} });
    const mirror = (container = {}) => ({
      ...pod(namespace, 'static', { nodeName: own }, container),
      metadata: { namespace, name: 'static', annotations: { 'kubernetes.io/config.mirror': 'x' } },
    });

    const allowed = {
      secret: kubelet.get(Secret, { namespace, name: own }),
      pods: kubelet.list(Pod, { fieldSelector: `spec.nodeName=${own}` }),
      status: kubelet.patch(Pod, mine.metadata, { status: { message: 'hello' } }, { subresource: 'status' }),
      token: requestToken(kubelet, namespace, 'default', boundTo(mine)),
      lease: kubelet.create(Lease, lease(own)),
      label: kubelet.patch(Node, { name: own }, { metadata: { labels: { 'topology.kubernetes.io/zone': 'a' } } }),
      mirror: kubelet.create(Pod, mirror()),
    };
    for (const [what, call] of Object.entries(allowed)) expect(await outcome(call), what).toBe('ok');

    const refused = {
      secret: () => kubelet.get(Secret, { namespace, name: other }),
      secrets: () => kubelet.list(Secret, { namespace }),
      pods: () => kubelet.list(Pod),
      status: () => kubelet.patch(Pod, theirs.metadata, { status: { message: 'hello' } }, { subresource: 'status' }),
      delete: () => kubelet.delete(Pod, theirs.metadata),
      token: () => requestToken(kubelet, namespace, 'default', boundTo(theirs)),
      unboundToken: () => requestToken(kubelet, namespace, 'default'),
      lease: () => kubelet.create(Lease, lease(other)),
      node: () => kubelet.patch(Node, { name: other }, { spec: { unschedulable: true } }),
      label: () =>
        kubelet.patch(Node, { name: own }, { metadata: { labels: { 'node-restriction.kubernetes.io/safe': 'yes' } } }),
      taint: () => kubelet.patch(Node, { name: own }, { spec: { taints: [{ key: 'mine', effect: 'NoSchedule' }] } }),
      pod: () => kubelet.create(Pod, pod(namespace, 'plain', { nodeName: own })),
      mirror: () => kubelet.create(Pod, mirror({ envFrom: [{ secretRef: { name: other } }] })),
    };
    for (const [what, call] of Object.entries(refused)) expect(await outcome(call()), what).toMatch(/^403/);
  });

  test('kube-proxy reads only the Secrets that an Ingress names', async () => {
    const namespace = await makeNamespace(admin, `ingress-${door}`);
    const proxy = await callers.as(door, 'system:kube-proxy');
    const defaultBackend = { service: { name: 'web', port: { number: 80 } } };
    await admin.create(kinds.Ingress, {
      metadata: { namespace, name: 'web' },
      spec: { defaultBackend, tls: [{ secretName: 'tls' }] },
    });
    expect(await outcome(proxy.get(Secret, { namespace, name: 'tls' }))).toMatch(/^404/);
    expect(await outcome(proxy.get(Secret, { namespace, name: 'other' }))).toMatch(/^403/);
  });
});

describe.concurrent('over REST', () => {
  const codeOf = async (path: string, credentials?: Credentials) =>
    (await callers.http(credentials)('GET', path)).status;

  test('an anonymous caller reads only health, the version and cluster-info', async () => {
    for (const path of ['/healthz', '/livez', '/readyz', '/version']) expect(await codeOf(path), path).toBe(200);
    expect([200, 404]).toContain(await codeOf('/api/v1/namespaces/kube-public/configmaps/cluster-info'));
    for (const path of [
      '/api',
      '/apis',
      '/metrics',
      '/openapi/v3',
      '/api/v1/pods',
      '/api/v1/namespaces/kube-public/configmaps',
    ]) {
      expect(await codeOf(path), path).toBe(403);
    }
  });

  test('credentials that nobody accepts get 401', async () => {
    const forged = issue(
      signerOf('pinnace-cluster-ca', generateKey()),
      { user: 'x', groups: ['system:masters'], usages: ['client'] },
      Date.now(),
    );
    const expired = callers.certificate('x', ['system:masters'], Date.now() - ELEVEN_YEARS_MS);
    for (const credentials of [bearer('nonsense'), bearer('abcdef.0123456789abcdef'), forged, expired]) {
      expect(await codeOf('/api/v1/pods', credentials)).toBe(401);
    }
  });

  test("jane's certificate reads pods in one namespace and is forbidden in another", async () => {
    const env = { ...cluster.env, PATH: `${dirname(cluster.kubectlPath)}:${cluster.env['PATH']}` };
    await promisify(execFile)(resolve('examples/access/jane.sh'), { cwd: cluster.dir, env });
    await cluster.kubectl('apply', '-f', 'examples/access/pod-reader.yaml');
    const [certificate, key] = ['jane.crt', 'jane.key'].map((file) => readFileSync(join(cluster.dir, file), 'utf8'));
    expect(await codeOf('/api/v1/namespaces/default/pods', { certificate, key })).toBe(200);
    expect(await codeOf('/api/v1/namespaces/kube-system/pods', { certificate, key })).toBe(403);
    expect(await cluster.kubectl('auth', 'can-i', '--list', '--as=jane')).toMatch(/^pods .*\[get list watch\]$/m);
    await expect(cluster.kubectl('auth', 'can-i', 'delete', 'pods', '--as=jane')).rejects.toThrow(/\nno/);
  });

  test('nobody gets a certificate for system:masters, or approves for a signer that is not theirs', async () => {
    const ask = async (name: string, group: string) => {
      const args = [
        'req',
        '-new',
        '-newkey',
        'ed25519',
        '-nodes',
        '-keyout',
        join(cluster.dir, `${name}.key`),
        '-subj',
        `/CN=x/O=${group}`,
      ];
      const request = Buffer.from((await promisify(execFile)('openssl', args)).stdout).toString('base64');
      return admin.create(CertificateSigningRequest, {
        metadata: { name },
        spec: { request, signerName: 'kubernetes.io/kube-apiserver-client', usages: ['client auth'] },
      });
    };
    expect(await outcome(ask('root', 'system:masters'))).toMatch(/^403 .*system:masters/);
    const { metadata } = await ask('plain', 'people');
    const approver = await callers.as('rest', 'approver');
    const approve = () =>
      approver.patch(
        CertificateSigningRequest,
        metadata,
        { metadata: { annotations: { ticket: '7' } }, status: { conditions: [{ type: 'Approved', status: 'True' }] } },
        { subresource: 'approval' },
      );
    await grant(
      admin,
      'approver',
      undefined,
      rule('patch', 'certificatesigningrequests/approval', 'certificates.k8s.io'),
    );
    expect(await outcome(approve())).toMatch(/^403 .*not permitted to approve/);
    await grant(admin, 'approver', undefined, rule('approve', 'signers', 'certificates.k8s.io', ['kubernetes.io/*']));
    expect((await approve()).metadata.annotations).toEqual({ ticket: '7' });
  });

  test('a token stands for its account until the pod that it is bound to is gone', async () => {
    const namespace = await makeNamespace(admin, 'tokens');
    const holder = await admin.create(Pod, pod(namespace, 'holder'));
    const token = await requestToken(admin, namespace, 'default', boundTo(holder));
    expect(await whoAmI(callers.rest(bearer(token)))).toMatchObject({
      username: 'system:serviceaccount:tokens:default',
      groups: ['system:serviceaccounts', 'system:serviceaccounts:tokens', 'system:authenticated'],
      extra: { 'authentication.kubernetes.io/pod-name': ['holder'] },
    });
    expect(await codeOf('/api/v1/namespaces/kube-system/secrets', bearer(token))).toBe(403);
    await admin.delete(Pod, holder.metadata);
    await admin.create(Pod, pod(namespace, 'holder'));
    await admin.get(Pod, holder.metadata);
    expect(await codeOf('/api', bearer(token))).toBe(401);
  });

  test('a token for another audience does not open the API, and that audience can verify it', async () => {
    const namespace = await makeNamespace(admin, 'audiences');
    const token = (await cluster.kubectl('create', 'token', 'default', '-n', namespace, '--audience=vault')).trim();
    const review = async (audiences: string[]) =>
      (await admin.create(kinds.TokenReview, { metadata: {}, spec: { token, audiences } })).status;
    expect(await codeOf('/api', bearer(token))).toBe(401);
    expect(await review(['other', 'vault'])).toMatchObject({ authenticated: true, audiences: ['vault'] });
    expect((await review(['other'])).authenticated).toBeUndefined();

    const { issuer } = (await cluster.request<{ issuer: string }>('GET', '/.well-known/openid-configuration')).body;
    const keys = createLocalJWKSet(JSON.parse((await cluster.request('GET', '/openid/v1/jwks')).text) as JSONWebKeySet);
    expect((await jwtVerify(token, keys, { issuer, audience: 'vault' })).payload.sub).toBe(
      'system:serviceaccount:audiences:default',
    );
  });

  test('a bootstrap token works from `token create` to `token delete`', async () => {
    const token = (await cluster.pinnace('token', 'create', '--groups', 'system:bootstrappers:rack-1')).trim();
    expect(await cluster.pinnace('token', 'list')).toContain(token);
    expect(await whoAmI(callers.rest(bearer(token)))).toMatchObject({
      username: `system:bootstrap:${token.slice(0, 6)}`,
      groups: ['system:bootstrappers', 'system:bootstrappers:rack-1', 'system:authenticated'],
    });
    expect(await codeOf('/api', bearer(`${token.slice(0, 6)}.0123456789abcdef`))).toBe(401);
    await cluster.pinnace('token', 'delete', token);
    await until('the token to be refused', async () => (await codeOf('/api', bearer(token))) === 401);
  });

  test('impersonation takes a permission for each part of the identity', async () => {
    const as = (headers: Record<string, string>) => whoAmI(callers.rest({ ...callers.certificate('deputy'), headers }));
    await grant(admin, 'deputy', undefined, rule('impersonate', 'users groups', '', ['sam', 'staff']));
    expect(await as({ 'impersonate-user': 'sam', 'impersonate-group': 'staff' })).toEqual({
      username: 'sam',
      groups: ['staff', 'system:authenticated'],
    });
    expect(await outcome(as({ 'impersonate-user': 'kim' }))).toMatch(/^403 users "kim"/);
    expect(await outcome(as({ 'impersonate-user': 'sam', 'impersonate-group': 'staff, system:masters' }))).toMatch(
      /^403 groups "system:masters"/,
    );
    expect(await outcome(as({ 'impersonate-user': 'sam', 'impersonate-extra-scopes': 'all' }))).toMatch(/^403/);
    expect(await outcome(as({ 'impersonate-group': 'staff' }))).toMatch(/^400/);
  });

  test('a label cannot aggregate a role that its writer does not hold', async () => {
    await grant(admin, 'labeller', undefined, rule('patch', 'clusterroles', RBAC));
    const labels = { 'rbac.authorization.k8s.io/aggregate-to-view': 'true' };
    const client = await callers.as('rest', 'labeller');
    expect(await outcome(client.patch(ClusterRole, { name: 'cluster-admin' }, { metadata: { labels } }))).toMatch(
      /^403 .*not currently held/,
    );
  });

  test('view reads no Secret, and edit touches no role', async () => {
    const may = async (name: string, verb: string, resource: string, group = '') => {
      const spec = { user: name, resourceAttributes: { namespace: 'default', verb, group, resource } };
      return (await admin.create(kinds.SubjectAccessReview, { metadata: {}, spec })).status.allowed;
    };
    for (const name of ['view', 'edit', 'admin']) {
      const roleRef = { apiGroup: RBAC, kind: ClusterRole.kind, name };
      await admin.create(RoleBinding, {
        metadata: { namespace: 'default', name },
        roleRef,
        subjects: [{ kind: 'User', name }],
      });
    }
    const powers = (name: string) =>
      Promise.all([may(name, 'list', 'pods'), may(name, 'get', 'secrets'), may(name, 'create', 'roles', RBAC)]);
    expect(await Promise.all(['view', 'edit', 'admin'].map(powers))).toEqual([
      [true, false, false],
      [true, true, false],
      [true, true, true],
    ]);
  });

  test('under --timing upstream a pod stays on a lost node for five minutes', async () => {
    const { spec } = await admin.create(Pod, pod(await makeNamespace(admin, 'timing'), 'patient'));
    expect(spec.tolerations?.map(({ tolerationSeconds }) => tolerationSeconds)).toEqual([300, 300]);
  });

  test('the timeline says who wrote a Secret and who was refused it, and not what is in it', async () => {
    const metadata = { namespace: 'default', name: 'audited' };
    await admin.create(Secret, { metadata, stringData: { password: 'hunter22' } });
    await outcome((await callers.as('rest', 'snoop')).get(Secret, metadata));
    const timeline = await until('the refusal in the timeline', async () => {
      const text = await cluster.pinnace('timeline', '--what', 'audit', '-o', 'json');
      return text.includes('snoop: get secrets default/audited: Forbidden') && text;
    });
    expect(timeline).toContain('pinnace-admin: create secrets');
    expect(timeline + cluster.logs()).not.toMatch(/hunter22|aHVudGVyMjI/);
  });
});

test('a restart mends the default roles, keeps what was added, and leaves alone one that opts out', async () => {
  const own = rule('get', 'pods');
  const optOut = { annotations: { 'rbac.authorization.kubernetes.io/autoupdate': 'false' } };
  await admin.patch(ClusterRole, { name: 'system:monitoring' }, { rules: [own] });
  await admin.patch(ClusterRole, { name: 'system:auth-delegator' }, { metadata: optOut, rules: [own] });
  await cluster.pinnace('chaos', 'kill', 'control-1/apiserver');
  await cluster.pinnace('chaos', 'start', 'control-1/apiserver');
  const rulesOf = async (name: string) => (await until('the apiserver', () => admin.get(ClusterRole, { name }))).rules;
  await until('the role to be mended', async () => (await rulesOf('system:monitoring'))?.length !== 1);
  expect(await rulesOf('system:monitoring')).toEqual([own, expect.anything(), rule('get', 'nodes/metrics')]);
  expect(await rulesOf('system:auth-delegator')).toEqual([own]);
});
