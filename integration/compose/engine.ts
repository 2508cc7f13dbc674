// Runs a command beside a Docker engine of its own. It is started in a sandbox, whose end is the engine's.
import { spawn, spawnSync } from 'node:child_process';
import { openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Cgroup } from '#lab/ground/namespaces/cgroups';
import { capture } from '#lab/programs/capture';
import { until } from '../support/until.ts';

const BASE_IMAGE = 'pinnace-test-base';
const START_LIMIT_MS = 120_000;

const [dir = '', command = '', ...args] = process.argv.slice(2);
const socket = 'unix:///run/docker.sock';
const env = { ...process.env, DOCKER_HOST: socket, PINNACE_BASE: BASE_IMAGE };

// Under cgroup version 2 this also makes room for children with limits of their own.
Cgroup.forLab('docker').create();
const settings = { hosts: [socket], 'data-root': join(dir, 'data'), ip6tables: false };
writeFileSync(join(dir, 'daemon.json'), JSON.stringify({ ...settings, 'exec-opts': ['native.cgroupdriver=cgroupfs'] }));

const logFile = join(dir, 'dockerd.log');
const log = openSync(logFile, 'a');
spawn('dockerd', ['--config-file', join(dir, 'daemon.json')], { stdio: ['ignore', log, log] }).unref();
await until('the Docker engine', () => capture('docker', ['info'], { env }), START_LIMIT_MS).catch(() => {
  throw new Error(`the Docker engine did not start:\n${readFileSync(logFile, 'utf8')}`);
});

const path = 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const importBase = 'tar -C "$1" -c . | docker import --change "$2" - "$3"';
await capture('sh', ['-c', importBase, 'import', join(dir, 'base'), path, BASE_IMAGE], { env });

process.exit(spawnSync(command, args, { stdio: 'inherit', env }).status ?? 1);
