// The ground of a simulated lab: every host is on 127.0.0.1, with ports of its own.
import { connect, type Server, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { UserError } from '#process/errors';
import type { ClusterFolder } from '../cluster/folder.ts';
import type { ClusterSpec } from '../cluster/spec.ts';
import { noEnclosure } from '../host/enclosure.ts';
import { hostRoles, type Placement, STANDARD_PORTS } from '../plan/site.ts';
import { claimApiPort, claimRange, isPortFree, preferring, type RangeClaim } from './claims.ts';
import type { Ground } from './ground.ts';
import { Slots } from './slots.ts';

const LOOPBACK = '127.0.0.1';
/** The blocks lie below the ports that the kernel gives to outgoing connections, which could take a stopped process's. */
const FIRST_PORT = 11_000;
const BLOCKS = 50;
const HOSTS_PER_BLOCK = 32;
const PORT_NAMES = Object.keys(STANDARD_PORTS);
/** The first port of a block is the API's, under `--port 0`. */
const PORTS_PER_BLOCK = 1 + HOSTS_PER_BLOCK * PORT_NAMES.length;

const firstPortOf = (block: number): number => FIRST_PORT + block * PORTS_PER_BLOCK;

function portsOf(block: number, slot: number): Placement['ports'] {
  const first = firstPortOf(block) + 1 + slot * PORT_NAMES.length;
  return Object.fromEntries(PORT_NAMES.map((name, index) => [name, first + index])) as Placement['ports'];
}

async function claimBlock(spec: ClusterSpec, last: number | undefined): Promise<RangeClaim> {
  const portsInUse = 1 + hostRoles(spec).length * PORT_NAMES.length;
  const isFree = async (block: number): Promise<boolean> => {
    const ports = Array.from({ length: portsInUse }, (_, index) => firstPortOf(block) + index);
    return (await Promise.all(ports.map(isPortFree))).every(Boolean);
  };
  // The members of an etcd cluster remember each other's ports.
  const isPinned = spec.controlPlanes > 1 && last !== undefined;
  const block = await claimRange('ports', isPinned ? [last] : preferring(last, BLOCKS), isFree);
  if (block) return block;
  if (!isPinned) throw new UserError('no block of ports is free on 127.0.0.1. Stop a lab with `pinnace down`');
  const ports = `${firstPortOf(last)} to ${firstPortOf(last) + portsInUse - 1}`;
  throw new UserError(`this cluster needs ports ${ports} back. Stop the lab or program that has them`);
}

/** Without root there is no packet rule to choose among apiservers, so their connections pass through here. */
function relay(door: Server, targetPort: () => number): void {
  door.removeAllListeners('connection').on('connection', (client: Socket) => {
    const server = connect({ host: LOOPBACK, port: targetPort(), noDelay: true });
    pipeline(client.setNoDelay(), server, client, () => {});
  });
}

export async function openLoopbackGround(folder: ClusterFolder, spec: ClusterSpec): Promise<Ground> {
  const named = spec.port === 0 ? undefined : await claimApiPort(spec.port);
  const block = await claimBlock(spec, folder.require().lastRange);
  folder.update({ lastRange: block.index });
  const apiPort = spec.port || firstPortOf(block.index);
  const door = named ?? (await claimApiPort(apiPort));
  const isRelayed = spec.controlPlanes > 1;
  let publishedPort = apiPort;
  if (isRelayed) relay(door, () => publishedPort);
  else door.close();

  const slots = new Slots(HOSTS_PER_BLOCK);
  return {
    apiPort,
    place(name) {
      const ports = { ...portsOf(block.index, slots.take(name)), ...(!isRelayed && { api: apiPort }) };
      return { address: LOOPBACK, dialName: LOOPBACK, home: folder.host(name), ports };
    },
    release: (name) => slots.release(name),
    enclose: () => Promise.resolve(noEnclosure),
    async publishApi(host) {
      publishedPort = host.ports.api;
    },
    amenities: {},
    routeLoadBalancers: undefined,
    setCuts: undefined,
    async close() {
      door.close();
      block.release();
    },
  };
}
