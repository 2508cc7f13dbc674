// How a lab with real hosts behaves as a guest on the machine.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ClusterFolder } from '#lab/cluster/folder';
import { ensurePrograms } from '#lab/programs/ensure';
import { attempt, PINNACE, succeed } from '../support/cluster.ts';
import { fetchText, machineState, shell } from '../support/machine.ts';
import { until } from '../support/until.ts';

const dir = mkdtempSync(join(tmpdir(), "pinnace's odd, long: folder ".repeat(4)));
const { id } = new ClusterFolder(dir);
const pinnace = (...args: string[]) => succeed(PINNACE, ['--dir', dir, ...args]);
const status = async () => JSON.parse(await pinnace('status', '-o', 'json'));

beforeAll(() => {
  // These tests rewrite the firewall, which they may do only on a machine of their own.
  if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('run this with `npm run test:lab`');
});
afterAll(async () => {
  await pinnace('destroy');
  rmSync(dir, { recursive: true, force: true });
});

test('doctor finds nothing to mend where labs run', async () => {
  expect(await pinnace('doctor')).not.toContain('FIX');
});

test('a start that fails names the cause and leaves nothing', async () => {
  const before = await machineState(id);
  const { code, stderr } = await attempt(PINNACE, ['up', '--dir', dir, '--nodes', '1', '--kubelet-arg=--no-such-flag']);
  expect(stderr).toMatch(/node-1\/kubelet exited with code 1[^]*--no-such-flag/);
  expect(code).toBe(1);
  expect(await machineState(id)).toEqual(before);
  expect(existsSync(dir)).toBe(false);
});

describe('on a machine with a neighbour, a VPN and the firewall that Docker leaves', () => {
  const NEIGHBOUR = '192.0.2.2';
  let neighbour: ReturnType<typeof spawn>;
  let before: Record<string, unknown>;
  let nodePort: string;

  beforeAll(async () => {
    const serve =
      "require('http').createServer((q, r) => r.end(q.socket.remoteAddress)).listen(80, '0.0.0.0', () => console.log())";
    neighbour = spawn('unshare', ['--net', process.execPath, '-e', serve]);
    await once(neighbour.stdout!, 'data');
    await shell(`
      ip link add office type veth peer name eth0 netns ${neighbour.pid}
      ip address add 192.0.2.1/24 dev office; ip link set office up
      nsenter -t ${neighbour.pid} -n sh -c 'ip address add ${NEIGHBOUR}/24 dev eth0; ip link set eth0 up; ip route add default via 192.0.2.1'
      ip route add 10.0.0.0/8 via ${NEIGHBOUR}
      iptables -P FORWARD DROP`);
    await until('the link to come up', async () => !(await shell('ip -brief link show office')).includes('DOWN'));
    before = await machineState(id);
    nodePort = /curl (\S+)/.exec(await pinnace('demo', '--nodes', '1', '--port', '0'))![1];
  });
  afterAll(async () => {
    await shell('iptables -P FORWARD ACCEPT; nft flush ruleset; ip link delete office');
    neighbour.kill();
  });

  test("demo's address answers, on a subnet that the machine does not route elsewhere", async () => {
    expect(nodePort).not.toMatch(/\/10\./);
    expect(await until('the app', () => fetchText(nodePort))).toMatch(/^hello-/);
  });

  test("a pod reaches out under the machine's address", async () => {
    const kubectl = (await ensurePrograms(['kubectl'], console.error)).path('kubectl');
    const exec = ['--kubeconfig', join(dir, 'kubeconfig'), 'exec', 'deploy/hello', '--'];
    expect(await succeed(kubectl, [...exec, 'wget', '-qO-', `http://${NEIGHBOUR}`])).toBe('192.0.2.1');
  });

  test('a neighbour cannot route in', async () => {
    const get = `fetch(process.argv[1], { signal: AbortSignal.timeout(1000) }).then(() => 'reached', (e) => e.name).then(console.log).then(process.exit)`;
    const inNeighbour = ['-t', String(neighbour.pid), '-n', process.execPath, '-e', get, nodePort];
    expect(await succeed('nsenter', inNeighbour)).toBe('TimeoutError\n');
  });

  test("a node cannot reach what listens on the machine's loopback", async () => {
    const local = createServer((_, response) => response.end('private'));
    await once(local.listen(0, '127.0.0.9'), 'listening');
    onTestFinished(() => void local.close());
    const url = `http://127.0.0.9:${(local.address() as AddressInfo).port}`;
    const gateway = new URL(nodePort).hostname.replace(/\d+$/, '1');
    const busybox = (await ensurePrograms(['busybox'], console.error)).path('busybox');
    const script = `echo 1 >/proc/sys/net/ipv4/conf/eth0/route_localnet
      ip route add table local 127.0.0.9 via ${gateway}
      timeout 1 ${busybox} wget -qO- ${url} || echo unreachable`;
    expect(await pinnace('node', 'exec', 'node-1', '--', 'sh', '-ec', script)).toBe('unreachable\n');
    expect(await fetchText(url)).toBe('private');
  });

  test('after a power cut, up brings the cluster back, and destroy clears what a cut during a pause leaves', async () => {
    const cutPower = async () => {
      process.kill((await status()).supervisorPid, 'SIGKILL');
      await until('the lab to be dead', async () => (await status()).state === 'stopped');
    };
    await cutPower();
    await pinnace('up');
    expect(await until('the app', () => fetchText(nodePort))).toMatch(/^hello-/);
    await pinnace('chaos', 'pause', 'node-1');
    await cutPower();
    await pinnace('destroy');
    expect(await machineState(id)).toEqual(before);
  });
});
