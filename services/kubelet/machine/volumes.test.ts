import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeFilesAtomically } from './atomic-files.ts';
import { openWithin } from './mounts.ts';

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'volume-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

const files = (texts: Record<string, string>) =>
  Object.entries(texts).map(([path, text]) => ({ path, data: Buffer.from(text), mode: 0o640 }));

test('an update replaces all files with one link, and leaves nothing of the old', async () => {
  const folder = scratch();
  await writeFilesAtomically(folder, files({ a: '1', 'deep/b': '1' }));
  await writeFilesAtomically(folder, files({ 'deep/b': '2', c: '2' }));
  expect(readdirSync(folder).toSorted()).toEqual(
    ['..data', readlinkSync(join(folder, '..data')), 'c', 'deep'].toSorted(),
  );
  expect(readlinkSync(join(folder, 'deep'))).toBe('..data/deep');
  expect(readFileSync(join(folder, 'deep/b'), 'utf8')).toBe('2');
  expect(statSync(join(folder, 'c')).mode & 0o777).toBe(0o640);
});

test('writing the same files again touches nothing', async () => {
  const folder = scratch();
  await writeFilesAtomically(folder, files({ a: '1' }));
  const before = statSync(join(folder, 'a'), { bigint: true });
  await writeFilesAtomically(folder, files({ a: '1' }));
  expect(statSync(join(folder, 'a'), { bigint: true })).toMatchObject({ ino: before.ino, ctimeNs: before.ctimeNs });
});

test("a file's path cannot leave the volume", async () => {
  await expect(writeFilesAtomically(scratch(), files({ 'a/../../b': '' }))).rejects.toThrow('leads out of its volume');
});

// Only Linux runs containers, and the check reads its /proc.
test.runIf(process.platform === 'linux')(
  'a subPath follows links within its volume and none that lead out',
  async () => {
    const [volume, outside] = [scratch(), scratch()];
    mkdirSync(join(volume, 'real'));
    symlinkSync('real', join(volume, 'inner'));
    symlinkSync(outside, join(volume, 'outer'));
    await (await openWithin(volume, 'inner/made')).close();
    expect(readdirSync(join(volume, 'real'))).toEqual(['made']);
    for (const subPath of ['outer', 'outer/made', 'real/../..']) {
      await expect(openWithin(volume, subPath)).rejects.toThrow('leads out of its volume');
    }
    expect(readdirSync(outside)).toEqual([]);
  },
);
