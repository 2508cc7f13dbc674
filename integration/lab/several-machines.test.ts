// Three machines on three subnets, as network namespaces. This one's is the router.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ensurePrograms } from '#lab/programs/ensure';
import type { Status } from '#lab/supervisor/protocol';
import { attempt, PINNACE, succeed } from '../support/cluster.ts';
import { loadedImageArchive, runLoadedImage } from '../support/images.ts';
import { fetchText, shell } from '../support/machine.ts';
import { testPrograms } from '../support/programs.ts';
import { until } from '../support/until.ts';

const NAMES = ['control', 'east', 'west'];
const scratch = mkdtempSync(join(tmpdir(), 'pinnace-'));
const machines = new Map<string, ChildProcess>();
let kubectlPath: string;
let invitation: string[];
let westBefore: string;

const enter = (name: string) => ['-t', String(machines.get(name)!.pid), '-n'];
const pinnace = (name: string, ...args: string[]) =>
  succeed('nsenter', [...enter(name), PINNACE, '--dir', join(scratch, name), ...args]);
const kubectl = (...args: string[]) =>
  succeed(kubectlPath, ['--kubeconfig', join(scratch, 'control/kubeconfig'), '--cache-dir', scratch, ...args]);
const networkOf = (name: string) =>
  shell(
    `nsenter ${enter(name).join(' ')} sh -ec 'ip -4 -brief address; ip -4 route show table all; ip rule; nft list ruleset'`,
  );

beforeAll(async () => {
  if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('run this with `npm run test:lab`');
  kubectlPath = (await ensurePrograms(['kubectl'], console.error)).path('kubectl');
  for (const [subnet, name] of NAMES.entries()) {
    const machine = spawn('unshare', ['--net', 'sh', '-c', 'echo; exec sleep infinity']);
    await once(machine.stdout, 'data');
    machines.set(name, machine);
    await shell(`
      ip link add ${name} type veth peer name eth0 netns ${machine.pid}
      ip address add 192.168.${subnet}.1/24 dev ${name}; ip link set ${name} up
      echo 1 >/proc/sys/net/ipv4/conf/${name}/forwarding
      nsenter ${enter(name).join(' ')} sh -ec 'ip link set lo up; ip address add 192.168.${subnet}.2/24 dev eth0
        ip link set eth0 up; ip route add default via 192.168.${subnet}.1'`);
  }
  for (const name of NAMES) await until(`${name}'s link`, async () => /^eth0\S* +UP/m.test(await networkOf(name)));
  invitation = /pinnace (join .*)/.exec(await pinnace('control', 'init'))![1].split(' ');
  westBefore = await networkOf('west');
});

afterAll(async () => {
  for (const [name, machine] of machines) {
    await pinnace(name, 'destroy');
    await shell(`ip link delete ${name}`);
    machine.kill();
  }
  rmSync(scratch, { recursive: true, force: true });
});

test('a wrong hash and a wrong, expired or deleted token are each refused, and leave nothing', async () => {
  const [expired, deleted] = await Promise.all(
    ['1ms', '1h'].map(async (ttl) => (await pinnace('control', 'token', 'create', '--ttl', ttl)).trim()),
  );
  await pinnace('control', 'token', 'delete', deleted);
  const joinWith = (...args: string[]) => pinnace('east', ...invitation, '--name', 'east', ...args);
  await expect(joinWith('--ca-hash', `sha256:${'0'.repeat(64)}`)).rejects.toThrow('does not have that hash');
  for (const token of ['abcdef.0123456789abcdef', expired, deleted]) {
    await expect(joinWith('--token', token)).rejects.toThrow('the token is wrong, has expired or was deleted');
  }
  expect(existsSync(join(scratch, 'east'))).toBe(false);
});

test('machines join, and pods and Services work across their subnets, with full-sized packets', async () => {
  await Promise.all(['east', 'west'].map((name) => pinnace(name, ...invitation, '--name', name)));
  expect(await kubectl('get', 'nodes', '--no-headers')).toMatch(/^east +Ready .*\nwest +Ready .*\n$/);
  await kubectl('apply', '-f', 'examples/hello.yaml');
  await kubectl('rollout', 'status', 'deployment/hello', '--timeout=50s');
  const pods = JSON.parse(await kubectl('get', 'pods', '-o', 'json')).items;
  const [east, west] = ['east', 'west'].map((name) => pods.find(({ spec }: any) => spec.nodeName === name));
  await kubectl('exec', west.metadata.name, '--', 'sh', '-c', 'head -c 1000000 /dev/zero >/tmp/www/big');
  const download = `wget -qO- http://${west.status.podIP}:8080/big | wc -c`;
  expect(await kubectl('exec', east.metadata.name, '--', 'sh', '-c', download)).toBe('1000000\n');
  await until(
    "east's NodePort to reach west's pod",
    async () => (await fetchText('http://192.168.1.2:30080')) === west.metadata.name,
  );
});

const status = async () => JSON.parse(await pinnace('control', 'status', '-o', 'json')) as Status;
/** Whether a machine answers another at all, if only to refuse. */
async function isHeard(from: string, to: string): Promise<boolean> {
  const knock = `require('net').connect(9, process.argv[1]).setTimeout(1500, () => process.exit(1)).on('error', () => {})`;
  const address = `192.168.${NAMES.indexOf(to)}.2`;
  return (await attempt('nsenter', [...enter(from), process.execPath, '-e', knock, address])).code === 0;
}

test('images and the timeline reach the machines that have joined', async () => {
  await expect(pinnace('control', 'image', 'load', 'examples/hello.yaml')).rejects.toThrow('cannot load');
  await pinnace('control', 'chaos', 'kill', 'west');
  writeFileSync(join(scratch, 'loaded.tar'), await loadedImageArchive());
  expect(await pinnace('control', 'image', 'load', join(scratch, 'loaded.tar'))).toMatch(/ on east\n/);
  await pinnace('control', 'chaos', 'start', 'west');
  await kubectl('wait', '--for=condition=Ready', 'node/west');
  await until('west to lose its taints', async () => !(await kubectl('get', 'node/west', '-ojsonpath={..taints}')));
  for (const node of ['east', 'west']) await runLoadedImage(kubectl, node);
  expect(await pinnace('control', 'timeline', '--host', 'west')).toMatch(/west\/kubelet +pod-ready/);
});

test('chaos reaches them too: a killed one is silent and known to be off, and a partition spares the others', async () => {
  await pinnace('control', 'chaos', 'partition', 'east', 'west');
  await pinnace('control', 'chaos', 'kill', 'east/kube-proxy');
  expect((await status()).faults).toEqual(['kill east/kube-proxy', 'partition east west']);
  expect(await Promise.all([isHeard('west', 'east'), isHeard('west', 'control')])).toEqual([false, true]);
  await expect(pinnace('control', 'chaos', 'loss', 'lab')).rejects.toThrow('lab shares its address with control-1');
  await pinnace('control', 'chaos', 'heal');
  expect(await isHeard('west', 'east')).toBe(true);

  await pinnace('control', 'chaos', 'kill', 'east');
  expect(await Promise.all([isHeard('west', 'east'), isHeard('control', 'east')])).toEqual([false, false]);
  await until('east to be fenced', async () =>
    (await kubectl('get', 'node/east', '-ojsonpath={..taints}')).includes('shutdown'),
  );
  await pinnace('control', 'chaos', 'start', 'east');
  await kubectl('wait', '--for=condition=Ready', 'node/east');
});

test('the systemd unit is sound', async () => {
  const unit = join(scratch, 'pinnace@default.service');
  copyFileSync('examples/systemd/pinnace@.service', unit);
  const analyze = (await ensurePrograms([testPrograms.systemd], console.error)).path('systemd-analyze');
  // It only warns of a setting that it does not know.
  expect(await attempt(analyze, ['verify', '--man=no', unit])).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining('pinnace'),
  });
});

test('a machine that has joined speaks of its node, and names where the rest is done', async () => {
  expect(await pinnace('west', 'status')).toMatch(/^This machine is a node of https:/);
  for (const command of ['dashboard', 'demo', 'timeline']) {
    await expect(pinnace('west', command)).rejects.toThrow('on the machine where `init` was run');
  }
});

test('a machine comes back without a token, and one that leaves is as it was', async () => {
  expect(await pinnace('west', 'down')).toContain("This machine's node is stopped");
  await expect(pinnace('control', 'chaos', 'pause', 'west')).rejects.toThrow('the agent of west');
  expect(await pinnace('west', 'up')).toContain('is a node of https://192.168.0.2:6443 again');
  await pinnace('west', 'leave');
  await until(
    "west's network to be as before",
    async () => {
      expect(await networkOf('west')).toBe(westBefore);
      return true;
    },
    10_000,
  );
  expect(existsSync(join(scratch, 'west'))).toBe(false);
  await kubectl('delete', 'node', 'west');
  await until('west to be forgotten', async () => !(await status()).hosts.some(({ name }) => name === 'west'));
});

test('a machine that has joined renews its certificates by itself', async () => {
  await pinnace('control', 'down');
  await pinnace('control', 'up', '--certificate-lifetime=20s');
  await pinnace('west', ...invitation, '--name', 'brief');
  const expiredAtMs = Date.now() + 20_000;
  await until('the first ones to expire', () => Date.now() > expiredAtMs);
  // This takes both of the kubelet's certificates, and kube-proxy's.
  const onNode = '--overrides={"spec":{"nodeName":"brief"}}';
  await kubectl('run', 'late', '--image=pinnace.local/hello:1', onNode, '--port=8080', '--expose');
  const fetchOwnName = () => kubectl('exec', 'late', '--', 'timeout', '2', 'wget', '-qO-', 'late:8080');
  expect(await until('the pod to reach its Service', fetchOwnName)).toBe('late\n');
});
