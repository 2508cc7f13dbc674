import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { readKubeconfig } from '#client/kubeconfig';
import { LAB_CONTEXT, renderKubeconfig, updateKubeconfig, writeUserKubeconfig } from './kubeconfig.ts';

const partsOf = (run: string) => ({
  server: `https://${run}`,
  authority: `${run} authority`.repeat(50),
  user: 'admin',
  certificate: `${run} certificate`.repeat(50),
  key: `${run} key`.repeat(50),
});
const [old, next] = [partsOf('old'), partsOf('next')];
const edit = (text: string): string =>
  `# mine\n${text.replace('    user: admin', '    user: admin\n    namespace: shop')}- name: jane\n  user:\n    token: t\n`;

test("the lab's entries are replaced, and the edits and the layout stay", () => {
  const updated = updateKubeconfig(edit(renderKubeconfig(old)), next, ['users', 'clusters']);
  expect(updated).toBe(edit(renderKubeconfig(next)));
});

test('a section that is not stale is left alone', () => {
  const expected = renderKubeconfig({ ...next, server: old.server, authority: old.authority });
  expect(updateKubeconfig(renderKubeconfig(old), next, ['users'])).toBe(expected);
});

test('entries that were deleted come back', () => {
  const emptied = 'apiVersion: v1\nkind: Config\ncurrent-context: ""\ncontexts: null\nclusters: []\n';
  expect(parse(updateKubeconfig(emptied, next, [])!)).toEqual(parse(renderKubeconfig(next)));
});

function fileWith(text: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'pinnace-kubeconfig-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'config'), text);
  return join(folder, 'config');
}

test.each(['', 'text', '- a', 'kind: Config\nusers: ['])('%j is no kubeconfig, and is set aside', (text) => {
  const path = fileWith(text);
  writeUserKubeconfig(path, `${path}.broken`, next, []);
  expect([path, `${path}.broken`].map((file) => readFileSync(file, 'utf8'))).toEqual([renderKubeconfig(next), text]);
});

test("the lab's context is found after the user has chosen another, in a file saved on Windows", () => {
  const elsewhere = renderKubeconfig(old)
    .replace(
      'current-context: pinnace\ncontexts:',
      'current-context: far\ncontexts:\n- {name: far, context: {cluster: far}}',
    )
    .replace('clusters:', 'clusters:\n- {name: far, cluster: {server: "https://far"}}');
  const path = fileWith(`\uFEFF${elsewhere.replaceAll('\n', '\r\n')}`);
  writeUserKubeconfig(path, `${path}.broken`, next, ['users', 'clusters']);
  expect([readKubeconfig(path).server, readKubeconfig(path, LAB_CONTEXT).server]).toEqual(['https://far', next.server]);
});
