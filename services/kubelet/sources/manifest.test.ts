import { expect, test } from 'vitest';
import { parseManifest } from './manifest.ts';

const MANIFEST =
  'apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - name: app\n    image: app\n';
const parse = (text: string, node = 'node-1') => parseManifest(Buffer.from(text), node, 'file');

test('a static pod is named after its node, and its uid changes only with its content', async () => {
  const [pod] = await parse(MANIFEST);
  expect(pod).toMatchObject({ metadata: { name: 'web-node-1', namespace: 'default' }, spec: { nodeName: 'node-1' } });
  expect(await parse(`\uFEFF# note\n\n${MANIFEST}\n`.replaceAll('\n', '\r\n'))).toEqual([pod]);
  const others = [await parse(MANIFEST, 'node-2'), await parse(MANIFEST.replace('image: app', 'image: new'))];
  expect(others.flat().map(({ metadata }) => metadata.uid)).not.toContain(pod?.metadata.uid);
});

test('a manifest that is cut off before its image is refused', async () => {
  for (let length = 0; length <= MANIFEST.lastIndexOf('app'); length++) {
    await expect(parse(MANIFEST.slice(0, length)), `${length} bytes`).rejects.toThrow(/./);
  }
});

test.each([
  [MANIFEST.replace('kind: Pod', 'kind: Job'), 'neither a Pod nor a PodList'],
  [MANIFEST.replace('name: app', 'name: ../app'), 'container "../app"'],
  [`${MANIFEST}    ports: 80\n`, 'ports'],
])('a wrong manifest is refused with the cause: case %#', async (text, message) => {
  await expect(parse(text)).rejects.toThrow(message);
});
