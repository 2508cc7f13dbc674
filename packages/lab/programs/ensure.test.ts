import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ensurePrograms } from './ensure.ts';
import { isWithin, runsAlone } from './installed.ts';
import type { Program } from './program.ts';

const gadget: Program = {
  name: 'gadget',
  commands: ['gadget'],
  version: { args: ['--version'], oldest: '1.34' },
  source: { kind: 'conda', packages: ['gadget=1.34.3'] },
};

const micromamba = `while [ "$1" != --prefix ]; do shift; done
/bin/mkdir -p "$2/bin"; printf '#!/bin/sh\\necho 1.34.3' > "$2/bin/gadget"; /bin/chmod +x "$2/bin/gadget"`;

function machineWith(scripts: Record<string, string>) {
  const dir = mkdtempSync(join(tmpdir(), 'programs-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const bin = join(dir, 'bin');
  mkdirSync(bin);
  for (const [name, body] of Object.entries(scripts)) {
    writeFileSync(join(bin, name), `#!/bin/sh\n${body}`, { mode: 0o755 });
  }
  const said: string[] = [];
  const ensure = () => ensurePrograms([gadget], (line) => said.push(line), { PATH: bin, XDG_CACHE_HOME: dir });
  return { bin, cache: join(dir, 'pinnace/programs'), said, ensure };
}

test.each([
  ['Client Version: v1.34.3', true],
  ['1.100.0', true],
  ['v1.9.0', false],
  ['v2.0.0', false],
  ['no version', false],
])('versions compare as numbers: %s', (printed, within) => {
  expect(isWithin(printed, { oldest: '1.34', before: '2.0' })).toBe(within);
});

test.each([
  ['\x7fELF code', true],
  ['\x7fELF /lib64/ld-linux-x86-64.so.2 code', false],
  ['#!/bin/sh\nexec busybox', false],
])('only a static program is put in an image: %j', (content, accepted) => {
  expect(runsAlone(Buffer.from(content))).toBe(accepted);
});

test("the machine's own program is used when it is new enough", async () => {
  const { bin, said, ensure } = machineWith({ gadget: 'echo v1.35.0', micromamba });
  expect((await ensure()).path('gadget')).toBe(join(bin, 'gadget'));
  expect(said).toEqual([]);
});

test('one that is too old is downloaded once, and comes first on PATH', async () => {
  const { cache, said, ensure } = machineWith({ gadget: 'echo v1.32.0', micromamba });
  await ensure();
  expect((await ensure()).env.PATH.split(':')[0]).toBe(join(cache, 'gadget/bin'));
  expect(said).toHaveLength(1);
});

test('several downloads at once leave one whole copy', async () => {
  const { cache, ensure } = machineWith({ micromamba });
  for (const programs of await Promise.all([ensure(), ensure(), ensure()])) {
    expect(readFileSync(programs.path('gadget'), 'utf8')).toContain('1.34.3');
  }
  expect(readdirSync(cache)).toEqual(['gadget']);
});

test('a program that cannot be had says how to get it, and leaves nothing', async () => {
  const { cache, ensure } = machineWith({ micromamba: 'echo no network >&2; exit 1' });
  await expect(ensure()).rejects.toThrow(
    /no network\nPut gadget 1.34 or newer on PATH \(conda-forge has gadget=1.34.3/,
  );
  expect(readdirSync(cache)).toEqual([]);
});
