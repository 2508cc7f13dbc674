// Sends the same requests to Pinnace and to upstream's apiserver. Each sample is tried with a seeded draw of its
// edits; `EDITS=1000 npm run test:api -- differential` tries them all.
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { apiVersionOf, type KubeObject } from '#api/kind';
import type { APIGroupList, APIResourceList } from '#api/types';
import { compare, differencesBetween } from './compare.ts';
import { type Edit, edited, editsOf } from './edits.ts';
import { type Pair, type Send, startPair } from './pair.ts';
import { randomPatches } from './random-patches.ts';
import { type Sample, samples } from './samples.ts';
import { PATCH_TYPES, step, type Step, table } from './step.ts';
import { stories } from './stories.ts';

const EDITS_PER_SAMPLE = Number(process.env['EDITS'] ?? 15);
const PATCH_SEQUENCES = 20;
/** Each apiserver writes the status of these itself, at a moment of its own. */
const RESTLESS_KINDS = [
  'APIService',
  'CustomResourceDefinition',
  'FlowSchema',
  'PriorityLevelConfiguration',
  'ValidatingAdmissionPolicy',
];
const BAD_NAME: Edit = { title: 'bad name', path: ['metadata', 'name'], value: '../Not valid!' };

let pair: Pair;

beforeAll(async () => {
  pair = await startPair();
  const account = step('POST', '/api/v1/namespaces/default/serviceaccounts', { metadata: { name: 'default' } });
  await Promise.all([account.ask(pair.pinnace), account.ask(pair.upstream)]);
});

afterAll(() => pair.stop());

function someOf(edits: Edit[]): Edit[] {
  const length = Math.min(EDITS_PER_SAMPLE, edits.length);
  return fc.sample(fc.shuffledSubarray(edits, { minLength: length, maxLength: length }), 1).flat();
}

/** Dry runs of PUT, each on the object as that server has stored it. */
async function updatesOf({ title, path }: Sample, subresource: string, edits: Edit[]): Promise<Step[]> {
  const stored = new Map<Send, KubeObject>();
  for (const send of [pair.pinnace, pair.upstream]) stored.set(send, (await send<KubeObject>('GET', path)).body);
  return someOf(edits).map((edit) => ({
    title: `${subresource || 'update'} ${title} ${edit.title}`,
    ask: (send) =>
      step('PUT', `${path}${subresource && `/${subresource}`}?dryRun=All`, edited(stored.get(send), edit)).ask(send),
  }));
}

/** What is served, by `apiVersion/resource`. */
async function discover(send: Send): Promise<Map<string, object>> {
  const { groups } = (await send<APIGroupList>('GET', '/apis')).body;
  const versions = ['v1', ...groups.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion))];
  const served = new Map<string, object>();
  for (const version of versions) {
    const { resources } = (await send<APIResourceList>('GET', version === 'v1' ? '/api/v1' : `/apis/${version}`)).body;
    for (const resource of resources)
      served.set(`${version}/${resource.name}`, { ...resource, storageVersionHash: undefined });
  }
  return served;
}

test('everything that upstream serves is served, with the same names and verbs', async () => {
  const [ours, theirs] = await Promise.all([discover(pair.pinnace), discover(pair.upstream)]);
  expect([...theirs].flatMap(([name, resource]) => differencesBetween(ours.get(name), resource, name))).toEqual([]);
});

test('every kind that upstream stores has a sample', async () => {
  const sampled = samples.map(({ kind }) => `${apiVersionOf(kind)}/${kind.resource}`);
  const stored = [...(await discover(pair.upstream))].filter(([, resource]) =>
    JSON.stringify(resource).includes('"watch"'),
  );
  expect(new Set(sampled)).toEqual(new Set(stored.map(([name]) => name)));
});

describe.each(samples)('$title', (sample) => {
  const { title, kind, object, status, collection, path } = sample;
  const edits = editsOf(object);

  test('is defaulted and refused alike', async () => {
    const create = (edit: Edit): Step => ({
      ...step('POST', `${collection}?dryRun=All`, edited(object, edit)),
      title: `create ${title} ${edit.title}`,
    });
    const unchanged = create({ title: 'as it is', path: [], value: object });
    expect(await compare(pair, [unchanged, ...[BAD_NAME, ...someOf(edits)].map(create)])).toEqual([]);
    expect((await unchanged.ask(pair.pinnace)).status).toBe(201);
  });

  if (RESTLESS_KINDS.includes(kind.kind)) return;

  test('is stored, shown and updated alike', async () => {
    const steps = [step('POST', collection, object)];
    if (status) steps.push(step('PATCH', `${path}/status`, { status }, PATCH_TYPES.merge));
    const differences = await compare(
      pair,
      [...steps, table(path)].map((each) => ({ ...each, title: `store ${title}` })),
    );
    const inPlace = edits.filter((edit) => !/^metadata(?:\.name|\.namespace)? /.test(edit.title));
    differences.push(...(await compare(pair, await updatesOf(sample, '', inPlace))));
    if (status) differences.push(...(await compare(pair, await updatesOf(sample, 'status', editsOf({ status })))));
    expect(differences).toEqual([]);
  });
});

test.each(Object.entries(stories))('%s', async (_, steps) => {
  expect(await compare(pair, steps)).toEqual([]);
});

test('random patches and applies by several managers leave the same object and the same owners', async () => {
  const sequences = fc.sample(fc.uuid().chain(randomPatches), PATCH_SEQUENCES);
  for (const steps of sequences) expect(await compare(pair, steps)).toEqual([]);
});
