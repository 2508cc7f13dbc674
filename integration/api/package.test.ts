// Pinnace as a user's project has it: packed, and installed far from the checkout.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { capture } from '#lab/programs/capture';
import { ensurePrograms } from '#lab/programs/ensure';

const project = mkdtempSync(join(tmpdir(), 'pinnace-user-'));
const inProject = (file: string, ...args: string[]) => capture(file, args, { cwd: project });

beforeAll(async () => {
  const archive = await capture('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', project], {});
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  await inProject('npm', 'install', '--offline', '--no-audit', `./${archive.trim().split('\n').at(-1)}`);
});
afterAll(() => rmSync(project, { recursive: true }));

test('startCluster gives a cluster that runs the sample app, and destroy leaves nothing', async () => {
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
  const seen = JSON.parse(await inProject(process.execPath, '--input-type=module', '--eval', script, kubectl));
  expect(seen).toMatchObject({ nodes: 'node/node-1\nnode/node-2\n', readyReplicas: 3 });
  expect(existsSync(seen.dir)).toBe(false);
});

test('bash completes a command of the installed program', async () => {
  const script = `PATH=$PWD/node_modules/.bin:$PATH; eval "$(pinnace completion bash)"
    COMP_WORDS=(pinnace up --runtime s) COMP_CWORD=3; _pinnace pinnace s; echo "\${COMPREPLY[@]}"`;
  expect(await inProject('bash', '-c', script)).toBe('simulated\n');
});
