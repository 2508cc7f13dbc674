import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { renderKubeconfig, updateKubeconfig } from './kubeconfig.ts';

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
  expect(parse(updateKubeconfig(emptied, next, []))).toEqual(parse(renderKubeconfig(next)));
});

test.each(['', 'text', '- a', 'kind: Config\nusers: ['])('%j is no kubeconfig, and is replaced', (text) => {
  expect(updateKubeconfig(text, next, [])).toBe(renderKubeconfig(next));
});
