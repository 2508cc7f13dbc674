import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { file, type Image, imageArchive } from './archive.ts';

const image: Image = {
  name: 'example.test/app:1',
  entries: [file('app', 'code', 0o755), { type: 'symlink', name: 'alias', linkname: 'app' }],
  config: { Cmd: ['/app'] },
};

const extract = (input: Buffer, name: string) => execFileSync('tar', ['-xOf', '-', name], { input });

test('each digest from the index down to the layer names the bytes that it points to', async () => {
  const archive = await imageArchive(image, 'amd64');
  const follow = ({ digest, size }: { digest: string; size: number }) => {
    const bytes = extract(archive, `blobs/${digest.replace(':', '/')}`);
    expect([`sha256:${createHash('sha256').update(bytes).digest('hex')}`, bytes.length]).toEqual([digest, size]);
    return bytes;
  };
  const [top] = JSON.parse(extract(archive, 'index.json').toString()).manifests;
  const manifest = JSON.parse(follow(top).toString());
  expect(top.annotations['io.containerd.image.name']).toBe(image.name);
  expect(JSON.parse(follow(manifest.config).toString()).config).toEqual(image.config);
  expect(extract(follow(manifest.layers[0]), 'app').toString()).toBe('code');
});

test('an archive records no time and no owner', async () => {
  const input = await imageArchive(image, 'amd64');
  const listing = execFileSync('tar', ['--utc', '--numeric-owner', '-tvf', '-'], { input, encoding: 'utf8' });
  for (const line of listing.trim().split('\n')) expect(line).toMatch(/ 0\/0 +\d+ 1970-01-01 00:00 /);
});
