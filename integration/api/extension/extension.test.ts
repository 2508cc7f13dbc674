import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { conditionHolds, findCondition } from '#api/conditions';
import { APIService, ConfigMap, CustomResourceDefinition, Namespace, Service } from '#api/kinds';
import { type Cluster, type Reply, startCluster } from '../../support/cluster.ts';
import { startJsonServer } from '../../support/json-server.ts';
import { until } from '../../support/until.ts';
import { watchOverRest } from '../../support/watch.ts';
import { ANYTHING, APPLY, definition, DEFINITIONS, instance, MERGE, pathOf, version } from './definitions.ts';

let cluster: Cluster;

beforeAll(async () => {
  cluster = await startCluster({ args: ['--without=scheduler,kube-proxy,nats'] });
});
afterAll(() => cluster?.destroy());

const request = (...args: Parameters<Cluster['request']>) => cluster.request<any>(...args);
const define = (...args: Parameters<typeof definition>) =>
  cluster.client.create(CustomResourceDefinition, definition(...args));
const create = (kind: string, name: string, spec: unknown) => request('POST', pathOf(kind), instance(kind, name, spec));
const faults = ({ body }: Reply<any>) => body.details?.causes?.map(({ field, message }: any) => `${field}: ${message}`);
const [STRING, INTEGER] = [{ type: 'string' }, { type: 'integer' }];

describe.concurrent('a custom resource', () => {
  test('is served as soon as its definition exists, pruned and with its defaults', async () => {
    await define(
      'Gadget',
      version({ type: 'object', properties: { size: { ...INTEGER, default: 3 }, extra: ANYTHING } }),
    );
    const created = await create('Gadget', 'one', { size: null, stray: 1, extra: { kept: [null] } });
    expect(created.body.spec).toEqual({ size: 3, extra: { kept: [null] } });
    expect(created.headers.warning).toContain('spec.stray');
    const sloppy = JSON.stringify(instance('Gadget', 'two', { stray: 1, size: 1 })).replace('"size":1', '$&,$&');
    expect((await request('POST', `${pathOf('Gadget')}?fieldValidation=Strict`, sloppy)).body).toMatchObject({
      code: 400,
      message: expect.stringContaining('unknown field "spec.stray", duplicate field "spec.size"'),
    });
    expect(
      (
        await request(
          'PATCH',
          `${pathOf('Gadget')}/one`,
          {},
          { 'content-type': 'application/strategic-merge-patch+json' },
        )
      ).status,
    ).toBe(415);
  });

  test('keeps every digit of a 64-bit integer when another field is patched', async () => {
    await define('Counter', version({ type: 'object', properties: { big: INTEGER, other: STRING } }));
    await request(
      'POST',
      pathOf('Counter'),
      JSON.stringify(instance('Counter', 'one', { big: 0 })).replace(':0', ':8611686018427387904'),
    );
    const patched = await request('PATCH', `${pathOf('Counter')}/one`, { spec: { other: 'x' } }, MERGE);
    expect(patched.text).toContain('"spec":{"big":8611686018427387904,"other":"x"}');
  });

  test('is held to its schema, and then to its rules', async () => {
    const rules = [
      { rule: 'self.min <= self.max', messageExpression: '"min is over " + string(self.max)', fieldPath: '.min' },
      { rule: 'self.max >= oldSelf.max', message: 'may only grow' },
    ];
    const properties = { min: { ...INTEGER, minimum: 0 }, max: INTEGER, name: { ...STRING, pattern: '^(a+)+$' } };
    await define(
      'Range',
      version({ type: 'object', required: ['max'], properties, 'x-kubernetes-validations': rules }),
    );
    expect(faults(await create('Range', 'one', { min: -1, name: `${'a'.repeat(100)}!` }))).toEqual([
      'spec.max: Required value',
      'spec.min: Invalid value: -1: spec.min in body should be greater than or equal to 0',
      expect.stringContaining('should match'),
      expect.stringContaining('some validation rules were not checked'),
    ]);
    expect(faults(await create('Range', 'one', { min: 3, max: 2 }))).toEqual([
      'spec.min: Invalid value: "object": min is over 2',
    ]);
    expect((await create('Range', 'one', { min: 1, max: 2 })).status).toBe(201);
    expect(faults(await request('PATCH', `${pathOf('Range')}/one`, { spec: { max: 1 } }, MERGE))).toEqual([
      'spec: Invalid value: "object": may only grow',
    ]);
  });

  test('is refused when its rules cost too much', async () => {
    await define(
      'Square',
      version({
        type: 'array',
        items: INTEGER,
        'x-kubernetes-validations': [{ rule: 'self.all(a, self.all(b, a + b >= 0))' }],
      }),
    );
    expect(faults(await create('Square', 'one', Array(5000).fill(1)))).toEqual([
      expect.stringContaining('cost limit exceeded'),
    ]);
  });

  test('gets the defaults of a newer schema, which lets its unchanged values stand', async () => {
    await define('Relic', version({ type: 'object', properties: { name: STRING, note: STRING } }));
    await create('Relic', 'old', { name: 'far too long' });
    const stricter = version({
      type: 'object',
      properties: { name: { ...STRING, maxLength: 3 }, note: STRING, tier: { ...STRING, default: 'gold' } },
    });
    await request('PATCH', `${DEFINITIONS}/relics.lab.example`, { spec: { versions: [stricter] } }, MERGE);
    expect((await request('GET', pathOf('Relic'))).body.items[0].spec.tier).toBe('gold');
    expect((await request('PATCH', `${pathOf('Relic')}/old`, { spec: { note: 'x' } }, MERGE)).status).toBe(200);
    expect((await request('PATCH', `${pathOf('Relic')}/old`, { spec: { name: 'long too' } }, MERGE)).status).toBe(422);
  });

  test('is applied item by item where its schema gives a list keys', async () => {
    const items = { type: 'object', required: ['name'], properties: { name: STRING, value: STRING } };
    await define(
      'Shelf',
      version({ type: 'array', items, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] }),
    );
    const apply = (manager: string, ...spec: object[]) =>
      request('PATCH', `${pathOf('Shelf')}/one?fieldManager=${manager}`, instance('Shelf', 'one', spec), APPLY);
    await apply('first', { name: 'a', value: '1' });
    expect((await apply('second', { name: 'b' })).body.spec).toEqual([{ name: 'a', value: '1' }, { name: 'b' }]);
    expect(faults(await apply('second', { name: 'a', value: '2' }))).toEqual([
      '.spec[name="a"].value: conflict with "first"',
    ]);
  });

  test('has status, scale, columns, field selectors and an explanation', async () => {
    const spec = { type: 'object', properties: { replicas: INTEGER, color: { ...STRING, description: 'The paint.' } } };
    await define(
      'Fleet',
      version(spec, {
        subresources: {
          status: {},
          scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' },
        },
        additionalPrinterColumns: [
          { name: 'Size', type: 'integer', jsonPath: '.spec.replicas' },
          { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
        ],
        selectableFields: [{ jsonPath: '.spec.color' }],
      }),
    );
    await Promise.all(['red', 'blue'].map((color) => create('Fleet', color, { color, replicas: 1 })));
    const status = {
      conditions: [
        { type: 'Old', status: 'False' },
        { type: 'Ready', status: 'True' },
      ],
    };
    const patched = await request(
      'PATCH',
      `${pathOf('Fleet')}/red/status`,
      { spec: { color: 'green' }, status },
      MERGE,
    );
    expect(patched.body).toMatchObject({ metadata: { generation: 1 }, spec: { color: 'red' }, status });
    await cluster.kubectl('scale', 'fleets/red', '--replicas=4');
    expect(await cluster.kubectl('get', 'fleets', '--field-selector=spec.color=red')).toMatch(
      /^NAME +SIZE +READY\nred +4 +True\n$/,
    );
    for (const format of ['plaintext', 'plaintext-openapiv2']) {
      expect(await cluster.kubectl('explain', 'fleets.spec.color', '-o', format)).toContain('The paint.');
    }
  });

  test('is converted between versions by its webhook, which is not asked about the stored one', async () => {
    const webhook = await startJsonServer();
    webhook.handlers.set('/convert', (review: any) => {
      const { uid, desiredAPIVersion: apiVersion, objects } = review.request;
      const convert = ({ spec, ...rest }: any) => ({
        ...rest,
        apiVersion,
        spec: 'cm' in spec ? { mm: spec.cm * 10 } : { cm: spec.mm / 10 },
      });
      return { response: { uid, result: { status: 'Success' }, convertedObjects: objects.map(convert) } };
    });
    const inMillimetres = { type: 'object', properties: { mm: INTEGER } };
    const draft = definition(
      'Rod',
      version(ANYTHING, { deprecated: true }),
      version(inMillimetres, { name: 'v2', storage: false, selectableFields: [{ jsonPath: '.spec.mm' }] }),
    );
    const clientConfig = { url: `${webhook.url}/convert`, caBundle: btoa(webhook.ca) };
    draft.spec.conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
    await cluster.client.create(CustomResourceDefinition, draft);
    const watch = await watchOverRest(cluster, `${pathOf('Rod', 'v2')}?watch=1`);

    expect((await request('POST', pathOf('Rod', 'v2'), instance('Rod', 'one', { mm: 50 }, 'v2'))).body.spec).toEqual({
      mm: 50,
    });
    expect(await watch.take(1)).toMatchObject([{ object: { apiVersion: 'lab.example/v2', spec: { mm: 50 } } }]);
    watch.close();

    // A selector reads the version that is asked for, though the stored one has no such field.
    const selected = `${pathOf('Rod', 'v2')}?fieldSelector=spec.mm%3D70`;
    const selecting = await watchOverRest(cluster, `${selected}&watch=1`);
    await Promise.all(['three', 'two'].map((name) => create('Rod', name, { cm: 6 })));
    const change = (name: string, spec: object) => request('PATCH', `${pathOf('Rod')}/${name}`, { spec }, MERGE);
    for (const spec of [{ cm: 7 }, { wood: 'oak' }, { cm: 8 }, { cm: 7 }]) await change('two', spec);
    await change('three', { cm: 7 });
    expect((await selecting.take(5)).map(({ type, object }) => `${type} ${object.metadata.name}`)).toEqual([
      'ADDED two',
      'MODIFIED two',
      'DELETED two',
      'ADDED two',
      'ADDED three',
    ]);
    selecting.close();
    const { body: first } = await request('GET', `${selected}&limit=1`);
    const { body: second } = await request('GET', `${selected}&limit=1&continue=${first.metadata.continue}`);
    expect([first.items, second.items]).toMatchObject([
      [{ metadata: { name: 'three' } }],
      [{ metadata: { name: 'two' } }],
    ]);
    expect(second.metadata.continue).toBeUndefined();

    webhook.close();
    const stored = await request('GET', `${pathOf('Rod')}/one`);
    expect(stored.body.spec).toEqual({ cm: 5 });
    expect(stored.headers.warning).toContain('lab.example/v1 Rod is deprecated; use lab.example/v2 Rod');
    expect((await request('GET', `${pathOf('Rod', 'v2')}/one`)).body.message).toContain('conversion webhook');
    // Objects are stored in v1, so it has to stay.
    const versions = [version(ANYTHING, { name: 'v2' })];
    expect(faults(await request('PATCH', `${DEFINITIONS}/rods.lab.example`, { spec: { versions } }, MERGE))).toEqual([
      expect.stringContaining('status.storedVersions[0]'),
    ]);
    await cluster.client.delete(CustomResourceDefinition, { name: 'rods.lab.example' });
  });

  test('is published with the constraints on its values, or as any object if it keeps unknown fields', async () => {
    const spec = { type: 'string', enum: ['ab', 'abc'], pattern: '^a', minLength: 2 };
    await define('Dial', version(spec));
    await define('Sack', version(ANYTHING, { schema: { openAPIV3Schema: ANYTHING } }));
    const { definitions } = (await request('GET', '/openapi/v2')).body;
    expect(definitions['example.lab.v1.Dial'].properties).toMatchObject({
      spec,
      metadata: { description: expect.any(String) },
    });
    expect(definitions['example.lab.v1.Sack']).toEqual({
      type: 'object',
      'x-kubernetes-group-version-kind': [{ group: 'lab.example', version: 'v1', kind: 'Sack' }],
    });
  });

  test('goes with its namespace, and takes what it owns along', async () => {
    const { client } = cluster;
    await define('Owner', version(ANYTHING));
    await client.create(Namespace, { metadata: { name: 'doomed' }, spec: {} });
    await request('POST', pathOf('Owner').replace('default', 'doomed'), instance('Owner', 'inside', {}));
    const { uid } = (await create('Owner', 'boss', {})).body.metadata;
    const ownerReferences = [{ apiVersion: 'lab.example/v1', kind: 'Owner', name: 'boss', uid }];
    const owned = await client.create(ConfigMap, {
      metadata: { namespace: 'default', name: 'owned', ownerReferences },
    });
    await Promise.all([request('DELETE', `${pathOf('Owner')}/boss`), client.delete(Namespace, { name: 'doomed' })]);
    await until('the dependent to go', async () => !(await client.find(ConfigMap, owned.metadata)));
    await until('the namespace to go', async () => !(await client.find(Namespace, { name: 'doomed' })));
    expect((await request('GET', '/apis/lab.example/v1/owners')).body.items).toEqual([]);
  });
});

describe.concurrent('a definition', () => {
  test.each([
    [{ properties: { a: STRING } }, 'properties[spec].type: Required value'],
    [{ ...STRING, pattern: '(?=x)' }, 'must be a valid regular expression'],
    [{ ...INTEGER, maximum: 1, default: 2 }, 'properties[spec].default: Invalid value: 2'],
    [
      { type: 'object', properties: { a: STRING }, 'x-kubernetes-validations': [{ rule: 'self.b == ""' }] },
      "undefined field 'b'",
    ],
    [
      { type: 'array', items: { ...INTEGER, 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] } },
      'uncorrelatable',
    ],
  ])('is refused with the schema %j', async (schema, fault) => {
    expect(faults(await request('POST', DEFINITIONS, definition('Broken', version(schema))))).toEqual([
      expect.stringContaining(fault),
    ]);
  });

  test("may not take a built-in resource's name", async () => {
    const { spec, ...rest } = definition('Lease', version(ANYTHING));
    const metadata = {
      name: 'leases.coordination.k8s.io',
      annotations: { 'api-approved.kubernetes.io': 'unapproved' },
    };
    const reply = await request('POST', DEFINITIONS, {
      ...rest,
      metadata,
      spec: { ...spec, group: 'coordination.k8s.io' },
    });
    expect(faults(reply)).toEqual(['metadata.name: Forbidden: is the name of a built-in resource']);
  });

  test('waits for a name that another holds', async () => {
    const first = await define('Twin', version(ANYTHING));
    const draft = definition('Rival', version(ANYTHING));
    draft.spec.names.shortNames = ['twin'];
    const { metadata, status } = await cluster.client.create(CustomResourceDefinition, draft);
    expect(findCondition(status.conditions, 'NamesAccepted')).toMatchObject({
      status: 'False',
      reason: 'ShortNamesConflict',
    });
    expect((await request('GET', pathOf('Rival'))).status).toBe(404);
    await cluster.client.delete(CustomResourceDefinition, first.metadata);
    await until('it to be established', async () =>
      conditionHolds((await cluster.client.get(CustomResourceDefinition, metadata)).status.conditions, 'Established'),
    );
    expect((await request('GET', pathOf('Rival'))).status).toBe(200);
  });

  test('that is deleted takes no new objects, and goes after the last of its own', async () => {
    const { metadata } = await define('Ghost', version(ANYTHING));
    await Promise.all(['free', 'held'].map((name) => create('Ghost', name, {})));
    await request('PATCH', `${pathOf('Ghost')}/held`, { metadata: { finalizers: ['lab.example/hold'] } }, MERGE);
    const watch = await watchOverRest(cluster, `${pathOf('Ghost')}?watch=1`);
    await cluster.client.delete(CustomResourceDefinition, metadata);
    expect((await create('Ghost', 'late', {})).status).toBe(403);
    expect((await watch.take(4)).map(({ type }) => type).sort()).toEqual(['ADDED', 'ADDED', 'DELETED', 'MODIFIED']);
    watch.close();
    expect(await cluster.client.find(CustomResourceDefinition, metadata)).toBeDefined();

    await request('PATCH', `${pathOf('Ghost')}/held`, { metadata: { finalizers: null } }, MERGE);
    await until('the definition to go', async () => !(await cluster.client.find(CustomResourceDefinition, metadata)));
    expect((await request('GET', pathOf('Ghost'))).status).toBe(404);
    await define('Ghost', version(ANYTHING));
    expect((await request('GET', pathOf('Ghost'))).body.items).toEqual([]);
  });
});

test('an APIService hands its group to a server, which learns who the user is and cannot be told otherwise', async () => {
  const { client } = cluster;
  const published = await until('the CA', () =>
    client.find(ConfigMap, { namespace: 'kube-system', name: 'extension-apiserver-authentication' }),
  );
  const resources = [{ name: 'echoes', singularName: 'echo', kind: 'Echo', namespaced: false, verbs: ['create'] }];
  const server = await startJsonServer(
    ['echo.default.svc'],
    '127.0.0.1',
    published.data?.['requestheader-client-ca-file'] ?? '',
  );
  server.handlers.set('/apis/echo.example/v1', () => ({ groupVersion: 'echo.example/v1', resources }));
  server.handlers.set('/apis/echo.example/v1/echoes', (body, { url, headers }) => ({ url, headers, body }));
  const service = { namespace: 'default', name: 'echo' };
  const spec = {
    group: 'echo.example',
    version: 'v1',
    groupPriorityMinimum: 100,
    versionPriority: 10,
    caBundle: btoa(server.ca),
  };
  await client.create(Service, { metadata: service, spec: { type: 'ExternalName', externalName: '127.0.0.1' } });
  const { metadata } = await client.create(APIService, {
    metadata: { name: 'v1.echo.example' },
    spec: { ...spec, service: { ...service, port: server.port } },
  });
  const availability = async () =>
    findCondition((await client.get(APIService, metadata)).status.conditions, 'Available')?.reason;
  await until('it to be available', async () => (await availability()) === 'Passed');

  expect(await cluster.kubectl('api-resources', '--api-group=echo.example', '-o', 'name')).toBe(
    'echoes.echo.example\n',
  );
  const { text } = await request('POST', '/apis/echo.example/v1/echoes?x=1', '"hello"', {
    'x-remote-user': 'other',
    'x-remote-extra-scope': 'all',
  });
  const body = JSON.parse(text);
  expect(body).toMatchObject({
    url: '/apis/echo.example/v1/echoes?x=1',
    body: 'hello',
    headers: { 'x-remote-user': 'pinnace-admin' },
  });
  expect(body.headers).not.toHaveProperty('x-remote-extra-scope');
  expect(
    (await request('GET', '/apis/echo.example/v1/echoes', undefined, { 'impersonate-user': 'nobody' })).status,
  ).toBe(403);

  server.close();
  expect((await request('GET', '/apis/echo.example/v1/echoes')).status).toBe(503);
  await client.patch(APIService, metadata, { spec: { service: { name: 'missing' } } });
  await until('it to be unavailable', async () => (await availability()) === 'ServiceNotFound');
  await until('the local groups to be registered', () => client.find(APIService, { name: 'v1.apps' }));
});
