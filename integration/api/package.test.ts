// Pinnace as a user's project has it: packed or from git, and installed far from the checkout.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { capture } from '#lab/programs/capture';
import { ensurePrograms } from '#lab/programs/ensure';

const SOURCES = ['bin', 'examples', 'packages', 'proto', 'scripts', 'services', '.gitignore'];
const SETTINGS = ['package.json', 'package-lock.json', 'tsconfig.json', 'tsconfig.base.json'];
const BUILD_LIMIT_MS = 300_000;

const scratch = mkdtempSync(join(tmpdir(), 'pinnace-user-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const inFolder =
  (name: string) =>
  (file: string, ...args: string[]) =>
    capture(file, args, { cwd: join(scratch, name) });
const inProject = inFolder('archive');

async function install(name: string, source: string): Promise<void> {
  mkdirSync(join(scratch, name));
  writeFileSync(join(scratch, name, 'package.json'), '{ "type": "module" }');
  await inFolder(name)('npm', 'install', '--prefer-offline', '--no-audit', source);
}

async function installArchive(): Promise<void> {
  const archive = await capture('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', scratch], {});
  await install('archive', `../${archive.trim().split('\n').at(-1)}`);
}

/** From a repository of the files as they are now, whatever the checkout has committed. npm builds it. */
async function installFromGit(): Promise<void> {
  for (const path of [...SOURCES, ...SETTINGS]) cpSync(path, join(scratch, 'repository', path), { recursive: true });
  const commit = 'git -c user.name=test -c user.email=test@example.test -c commit.gpgsign=false commit -qm test';
  await inFolder('repository')('sh', '-ec', `git init -q; git add .; ${commit}`);
  await install('git', `git+file://${join(scratch, 'repository')}`);
}

beforeAll(async () => {
  await installArchive();
  await installFromGit();
}, BUILD_LIMIT_MS);

test.each(['archive', 'git'])(
  'from %s, startCluster gives a cluster that runs the demo, and destroy leaves nothing',
  async (source) => {
    const kubectl = (await ensurePrograms(['kubectl'], console.error)).path('kubectl');
    const script = `
    import { execFileSync } from 'node:child_process';
    import { startCluster } from 'pinnace';
    const cluster = await startCluster({ nodes: 2 });
    const kubectl = (...args) =>
      execFileSync(process.argv[1], ['--kubeconfig', cluster.kubeconfig, '--cache-dir', 'cache', ...args]).toString();
    try {
      await cluster.pinnace('demo');
      const app = JSON.parse(kubectl('get', 'deployment/hello', '-ojson'));
      console.log(JSON.stringify({ dir: cluster.dir, nodes: kubectl('get', 'nodes', '-oname'), ...app.status }));
    } finally {
      await cluster.destroy();
    }`;
    const seen = JSON.parse(await inFolder(source)(process.execPath, '--input-type=module', '--eval', script, kubectl));
    expect(seen).toMatchObject({ nodes: 'node/node-1\nnode/node-2\n', readyReplicas: 3 });
    expect(existsSync(seen.dir)).toBe(false);
  },
);

test('the installed program knows its version', async () => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(await inProject('node_modules/.bin/pinnace', '--version')).toBe(`${version}\n`);
});

test('bash completes a command of the installed program', async () => {
  const script = `PATH=$PWD/node_modules/.bin:$PATH; eval "$(pinnace completion bash)"
    COMP_WORDS=(pinnace up --runtime s) COMP_CWORD=3; _pinnace pinnace s; echo "\${COMPREPLY[@]}"`;
  expect(await inProject('bash', '-c', script)).toBe('simulated\n');
});
