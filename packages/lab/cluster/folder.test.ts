import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ClusterFolder } from './folder.ts';
import { defaultSpec } from './spec.ts';

function folderWith(name: string, text: string): ClusterFolder {
  const path = mkdtempSync(join(tmpdir(), 'folder-'));
  onTestFinished(() => rmSync(path, { recursive: true }));
  writeFileSync(join(path, name), text);
  return new ClusterFolder(path);
}

test.each([
  ['{"format": 2, "spec": {}}', 'has format 2, and this Pinnace reads format 1'],
  ['{"name": "something else"}', 'does not describe a Pinnace cluster'],
  ['{"format": 1, "sp', 'is damaged'],
])('the record %s is refused', (text, message) => {
  expect(() => folderWith('cluster.json', text).read()).toThrow(message);
});

test("a new cluster never takes the place of the user's files", () => {
  const folder = folderWith('kubeconfig', 'mine');
  expect(() => folder.create(defaultSpec)).toThrow('has a "kubeconfig" that one would overwrite');
  expect(readFileSync(folder.kubeconfig, 'utf8')).toBe('mine');
});
