import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { findOnPath } from '#lab/programs/installed';
import { connectToNats, type NatsAccess } from '#process/timeline/nats';
import { attempt, type Cluster, PINNACE, startCluster, succeed } from '../../support/cluster.ts';
import { until } from '../../support/until.ts';

const scratch = mkdtempSync(join(tmpdir(), 'pinnace-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

function write(name: string, text: string | Buffer): string {
  writeFileSync(join(scratch, name), text);
  return join(scratch, name);
}

describe('a start that cannot succeed names the fix and leaves nothing', () => {
  const dir = join(scratch, 'refused');
  const up = [PINNACE, 'up', '--dir', dir];
  const simulated = [...up, '--runtime', 'simulated', '--nodes', '0'];
  async function expectRefusal([program, ...args]: string[], message: RegExp, env?: NodeJS.ProcessEnv) {
    const { code, stderr } = await attempt(program, args, { env });
    expect(stderr).toMatch(message);
    expect(code).toBe(1);
    expect(existsSync(dir)).toBe(false);
  }

  test('without root', async () => {
    const asUser = process.getuid!() === 0 ? ['unshare', '--user', '--map-user=1000'] : [];
    await expectRefusal([...asUser, ...up], /^pinnace: .*need root.*sudo.*--runtime simulated.*\n$/);
  });

  test('a taken port', async () => {
    const squatter = createServer();
    await once(squatter.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void squatter.close());
    const { port } = squatter.address() as AddressInfo;
    await expectRefusal([...simulated, '--port', String(port)], new RegExp(`port ${port} .* is taken.*--port`));
  });

  test('a program that is missing and cannot be had', async () => {
    const bin = join(scratch, 'bin');
    mkdirSync(bin);
    for (const tool of ['flock', 'setpriv']) symlinkSync(findOnPath(tool, process.env)!, join(bin, tool));
    const env = { PATH: bin, XDG_CACHE_HOME: join(scratch, 'cache') };
    await expectRefusal([process.execPath, ...simulated], /cannot get etcd[^]*Put etcd .* on PATH/, env);
  });

  test('a flag that a process refuses', () =>
    expectRefusal(
      [...simulated, '--port', '0', '--scheduler-arg=--speed=11'],
      /control-1\/scheduler exited[^]*--speed/,
    ));

  test('a mistake in --config', () =>
    expectRefusal(
      [...up, '--config', write('bad.yaml', 'nodes:\n  - cpu: 2\n  - cpu: lots\n')],
      /bad.yaml:3: cpu must/,
    ));
});

test('demo suggests no timeline to a cluster that has none', async () => {
  const cluster = await startCluster({ nodes: 2, args: ['--without=nats'] });
  onTestFinished(() => cluster.destroy());
  const printed = await cluster.pinnace('demo');
  expect(printed).toContain('chaos kill node-2');
  expect(printed).not.toContain('timeline');
});

test("a restart keeps the user's edits to the kubeconfig", async () => {
  const cluster = await startCluster({ nodes: 0, args: ['--without=nats'] });
  onTestFinished(() => cluster.destroy());
  await cluster.kubectl('config', 'set-context', '--current', '--namespace=kube-public');
  await cluster.kubectl('config', 'set-credentials', 'jane', '--token=secret');
  await cluster.pinnace('down');
  await cluster.pinnace('up');
  expect(await cluster.kubectl('create', 'configmap', 'a', '-o=jsonpath={.metadata.namespace}')).toBe('kube-public');
  expect(await cluster.kubectl('config', 'get-users')).toContain('jane');
});

describe('a running lab', () => {
  let cluster: Cluster;
  beforeAll(async () => void (cluster = await startCluster({ nodes: 2 })));
  afterAll(() => cluster?.destroy());

  const processOf = async (target: string) =>
    (await cluster.status()).processes.find(({ host, name }) => `${host}/${name}` === target)!;
  const timeline = async (...args: string[]) =>
    (await cluster.pinnace('timeline', '-o', 'json', ...args))
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));

  test('every key is readable by its owner alone', () => {
    const keys = readdirSync(cluster.dir, { recursive: true, encoding: 'utf8' }).filter((path) =>
      /\.key$|kubeconfig$/.test(path),
    );
    expect(keys.length).toBeGreaterThan(10);
    expect(keys.filter((path) => statSync(join(cluster.dir, path)).mode & 0o077)).toEqual([]);
  });

  test('up again changes nothing, and refuses other settings', async () => {
    const { processes } = await cluster.status();
    await cluster.pinnace('up');
    await expect(cluster.pinnace('up', '--timing', 'upstream')).rejects.toThrow('Run `pinnace down` first');
    expect((await cluster.status()).processes).toEqual(processes);
  });

  test('a process that crashes is restarted', async () => {
    const { pid } = await processOf('control-1/scheduler');
    expect(readFileSync(`/proc/${pid}/cmdline`, 'utf8')).toContain('scheduler.cjs');
    process.kill(pid!, 'SIGKILL');
    await until('a new scheduler', async () => ![null, pid].includes((await processOf('control-1/scheduler')).pid));
  });

  test.each(['../node-1', 'node-1/../../lab', 'control-1/sshd', '1', '', '__proto__'])(
    '%j is no target',
    async (target) => {
      await expect(cluster.pinnace('chaos', 'kill', target)).rejects.toThrow(/has no host|runs no/);
    },
  );

  test('what is killed stays dead until it is healed, and the timeline is read meanwhile', async () => {
    await cluster.pinnace('chaos', 'kill', 'control-1/apiserver');
    await cluster.pinnace('chaos', 'pause', 'node-2');
    const faults = await until('both faults to be recorded', async () => {
      const records = await timeline('--what', 'fault');
      return records.length === 2 && records;
    });
    expect(faults.map(({ message }) => message)).toEqual(['control-1/apiserver was killed', 'node-2 was paused']);
    expect(await timeline('--what', 'fault', '--host', 'node-2')).toEqual([faults[1]]);
    expect(await processOf('control-1/apiserver')).toMatchObject({ pid: null, state: 'killed' });
    expect((await cluster.status()).faults).toEqual(['kill control-1/apiserver', 'pause node-2']);
    await cluster.pinnace('chaos', 'heal');
    await until('the API', () => cluster.kubectl('get', 'nodes'));
  });

  test('the cluster does without NATS, and what happened meanwhile arrives later', async () => {
    await cluster.pinnace('chaos', 'kill', 'lab/nats');
    await expect(cluster.pinnace('timeline')).rejects.toThrow('cannot read the timeline');
    await cluster.kubectl('run', 'unseen', '--image=any');
    await cluster.kubectl('wait', '--for=condition=Ready', 'pod/unseen');
    await cluster.pinnace('chaos', 'start', 'lab/nats');
    await until('the record', async () => (await cluster.pinnace('why', 'pod/unseen')).includes('pod-bound'));
  });

  test('a writer of the timeline gives up on a NATS that stands still, so that it can connect anew', async () => {
    const args = readFileSync(`/proc/${(await processOf('control-1/scheduler'))!.pid}/cmdline`, 'utf8').split('\0');
    const [server, caFile, certFile, keyFile] = ['servers', 'cafile', 'certfile', 'keyfile'].map(
      (name) => args.find((arg) => arg.startsWith(`--nats-${name}=`))!.split('=')[1]!,
    );
    const link = await connectToNats({ servers: [server], caFile, certFile, keyFile } as NatsAccess);
    await cluster.pinnace('chaos', 'pause', 'lab/nats');
    await expect(link.publish('timeline.control-1.scheduler', [])).rejects.toThrow('NATS does not answer');
    await cluster.pinnace('chaos', 'resume', 'lab/nats');
    await link.close();
  });

  test('timeline --follow prints the past and then what happens', async () => {
    const follower = spawn(PINNACE, ['--dir', cluster.dir, 'timeline', '--follow', '--what', 'pod-bound']);
    onTestFinished(() => void follower.kill());
    let printed = '';
    follower.stdout.on('data', (chunk) => (printed += chunk));
    await until('the old record', () => printed.includes('Pod/default/unseen'));
    await cluster.kubectl('run', 'followed', '--image=any');
    await until('the new record', () => printed.includes('Pod/default/followed'));
  });

  test('a node that is added has what was asked for, and one that is removed is gone', async () => {
    await cluster.pinnace('node', 'add', 'big', '--cpu', '8', '--memory', '16Gi', '--zone', 'b', '--label', 'disk=ssd');
    expect((await cluster.request('GET', '/api/v1/nodes/big')).body).toMatchObject({
      metadata: { labels: { disk: 'ssd', 'topology.kubernetes.io/zone': 'b' } },
      status: { capacity: { cpu: '8', memory: '16Gi' } },
    });
    await until("the new node's records", async () => (await timeline()).some(({ host }) => host === 'big'));
    await expect(cluster.pinnace('node', 'add', 'big')).rejects.toThrow('already has big');
    await cluster.pinnace('node', 'remove', 'big');
    expect(await cluster.kubectl('get', 'nodes', '-o', 'name')).toBe('node/node-1\nnode/node-2\n');
  });

  test('the cluster learns that a killed host is off', async () => {
    await cluster.pinnace('chaos', 'kill', 'node-2');
    await until('the report', async () => {
      const { metadata, status } = (await cluster.request<any>('GET', '/api/v1/nodes/node-2')).body;
      return metadata.annotations['pinnace.dev/powered-off-boot-id'] === status.nodeInfo.bootID;
    });
    await cluster.pinnace('chaos', 'start', 'node-2');
  });

  test("a scenario's exit code is its verdict", async () => {
    const run = (steps: string) =>
      attempt(PINNACE, ['--dir', cluster.dir, 'chaos', 'run', write('run.yaml', steps), '--report', scratch]);
    const hello = join(process.cwd(), 'examples/hello.yaml');
    const passing = `apply: [${hello}]\nsteps:\n- kill: node-2\n- ready: 50s\n- run: kubectl get deployment hello\n`;
    expect(await run(passing)).toMatchObject({ code: 0 });
    expect(await run('steps:\n- run: echo "<no>"; exit 3')).toMatchObject({ code: 1 });
    expect(readFileSync(join(scratch, 'junit.xml'), 'utf8')).toContain('exited with code 3: &#60;no&#62;');
  });

  test('a scenario that is interrupted heals the lab', async () => {
    const file = write('long.yaml', 'steps:\n- pause: node-1\n- wait: 1h\n');
    const runner = spawn(PINNACE, ['--dir', cluster.dir, 'chaos', 'run', file]);
    await until('the fault', async () => (await cluster.status()).faults.length > 0);
    runner.kill('SIGINT');
    expect(await once(runner, 'exit')).toEqual([1, null]);
    expect((await cluster.status()).faults).toEqual([]);
  });

  test('a restore brings back objects and Secrets, reuses no version, and ends old watches', async () => {
    const file = join(scratch, 'saved.snapshot');
    const secrets = '/api/v1/namespaces/default/secrets';
    await cluster.kubectl('create', 'secret', 'generic', 'early', '--from-literal=word=kept');
    await cluster.pinnace('snapshot', 'save', file);
    expect(statSync(file).mode & 0o077).toBe(0);
    const late = (await cluster.request<any>('POST', secrets, { metadata: { name: 'late' } })).body.metadata;

    const cutShort = write('short.snapshot', readFileSync(file).subarray(0, -10));
    await expect(cluster.pinnace('snapshot', 'restore', cutShort)).rejects.toThrow('not a whole snapshot');
    expect((await cluster.request('GET', `${secrets}/late`)).status).toBe(200);

    await cluster.pinnace('snapshot', 'restore', file);
    const { items } = (await cluster.request<any>('GET', secrets)).body;
    expect(items).toMatchObject([{ data: { word: btoa('kept') } }]);
    expect(Number(items[0].metadata.resourceVersion)).toBeGreaterThan(Number(late.resourceVersion));
    const watch = await cluster.request('GET', `${secrets}?watch=1&resourceVersion=${late.resourceVersion}`);
    expect(watch.text).toContain('"code":410');

    const twin = join(scratch, 'twin');
    onTestFinished(() => succeed(PINNACE, ['destroy', '--dir', twin]).then(() => {}));
    await succeed(PINNACE, ['snapshot', 'restore', file, '--dir', twin]);
    const read = ['--kubeconfig', join(twin, 'kubeconfig'), 'get', '--raw', `${secrets}/early`];
    expect(await cluster.kubectl(...read)).toContain(btoa('kept'));
  });

  test("destroy spares the user's own files", async () => {
    writeFileSync(join(cluster.dir, 'notes.txt'), 'mine');
    await cluster.pinnace('destroy');
    expect(readdirSync(cluster.dir).sort()).toEqual(['kubectl-cache', 'notes.txt']);
  });
});
