// A lab's network is a switch in a namespace of its own, with one cable to each host and one to the machine. Traffic
// between hosts therefore never meets the machine's firewall, and a fault can touch nothing but the lab.
import { writeFileSync } from 'node:fs';
import { UserError } from '#process/errors';
import { POD_NETWORK } from '../../cluster/spec.ts';
import { dieWithParent } from '../../host/enclosure.ts';
import { run } from '../../host/run.ts';
import { claimRange, preferring, type RangeClaim } from '../claims.ts';
import { type Holder, startHolder } from './holder.ts';
import { dropTable, forwardExceptions, MACHINE_NAME_PREFIX, machineRules } from './rules.ts';
import { collides, SUBNET_COUNT, subnetPrefix } from './subnets.ts';

type Env = NodeJS.ProcessEnv;

/**
 * When both ends of a cable happen to have the same interface index, the kernel takes up to a second to let packets
 * through. So the switch's ends have indexes that no other namespace counts up to.
 */
const FIRST_PORT_INDEX = 2 ** 30;

const ip = (env: Env, enter: string[], commands: string[]): Promise<string> =>
  run([...enter, 'ip', '-batch', '-'], env, `${commands.join('\n')}\n`);
export const nft = (env: Env, enter: string[], rules: string): Promise<string> =>
  run([...enter, 'nft', '-f', '/dev/stdin'], env, rules);
const inNetworkOf = (pid: number): string[] => ['nsenter', `--target=${pid}`, '--net'];

async function listJson<T>(env: Env, command: string[]): Promise<T[]> {
  return JSON.parse(await run(command, env)) as T[];
}

async function linkNames(env: Env): Promise<string[]> {
  return (await listJson<{ ifname: string }>(env, ['ip', '-json', 'link'])).map(({ ifname }) => ifname);
}

export async function claimSubnet(env: Env, last: number | undefined): Promise<RangeClaim> {
  const routes = await listJson<{ dst: string }>(env, ['ip', '-json', '-4', 'route', 'show', 'table', 'all']);
  const destinations = routes.map(({ dst }) => dst);
  const isFree = (index: number): boolean => !collides(subnetPrefix(index), destinations);
  const subnet = await claimRange('subnet', preferring(last, SUBNET_COUNT), isFree);
  if (subnet) return subnet;
  throw new UserError('this machine has routes to every subnet that a lab could use. Try --runtime simulated');
}

const forwardRules = async (env: Env): Promise<string[]> =>
  (await run(['iptables', '--wait', '-S', 'FORWARD'], env)).trim().split('\n');

async function removeRules(env: Env, link: string): Promise<void> {
  await nft(env, [], dropTable(`ip ${link}`));
  const present = await forwardRules(env);
  for (const rule of forwardExceptions(link)) {
    if (present.includes(`-A ${rule.join(' ')}`)) await run(['iptables', '--wait', '-D', ...rule], env);
  }
}

/** Removes all that `Switch` adds to the machine, or as much of it as is there. */
export async function disconnectMachine(env: Env, link: string): Promise<void> {
  await removeRules(env, link);
  // When a switch has died, the kernel is removing the link too, and may get there first.
  await ip(env, [], [`link delete ${link}`]).catch(async (error: unknown) => {
    if ((await linkNames(env)).includes(link)) throw error;
  });
}

/** A lab whose supervisor was killed loses its link but not its rules, and those would capture its API's port. */
export async function removeRulesOfDeadLabs(env: Env): Promise<void> {
  // Tables are listed first: a lab that is starting has its link before it has its table.
  const tables = (await run(['nft', 'list', 'tables', 'ip'], env)).match(
    new RegExp(`(?<= )${MACHINE_NAME_PREFIX}[0-9a-f]{7}$`, 'gm'),
  );
  if (!tables) return;
  const links = await linkNames(env);
  for (const table of tables) if (!links.includes(table)) await removeRules(env, table);
}

/** What kube-proxy and the kubelet set up on a machine that has joined, or as much of it as is there. */
export async function removeNodeNetwork(env: Env): Promise<void> {
  const tables = (await run(['nft', 'list', 'tables'], env)).match(/(?<=^table )\w+ pinnace-(?![0-9a-f]{7}$)\S+$/gm);
  await nft(env, [], (tables ?? []).map(dropTable).join(''));
  const removals = [
    'link delete pinnace0',
    'address delete 169.254.96.1/32 dev lo',
    `route delete unreachable ${POD_NETWORK}`,
  ];
  for (const removal of removals) await ip(env, [], [removal]).catch(() => {});
}

export class Switch {
  readonly #env: Env;
  readonly #holder: Holder;
  readonly #prefix: string;

  static async start(env: Env, prefix: string): Promise<Switch> {
    const script = 'ip link add lan up type bridge && echo ready && exec sleep infinity';
    return new Switch(env, await startHolder(dieWithParent(['unshare', '--net', 'sh', '-c', script]), env), prefix);
  }

  private constructor(env: Env, holder: Holder, prefix: string) {
    this.#env = env;
    this.#holder = holder;
    this.#prefix = prefix;
  }

  /** Makes the machine the lab's router, at the subnet's first address. */
  async connectMachine(link: string): Promise<void> {
    const env = this.#env;
    const address = `${this.#prefix}.1`;
    await this.#addCable('machine', address, `name ${link} netns ${process.pid}`);
    const [present] = await Promise.all([
      forwardRules(env),
      nft(env, [], machineRules(link, this.#prefix)),
      ip(env, [], [`address add ${address}/24 dev ${link}`, `link set ${link} up`]),
    ]);
    writeFileSync(`/proc/sys/net/ipv4/conf/${link}/route_localnet`, '1');
    // It stays on afterwards, as with Docker and libvirt: by then something else may rely on it.
    writeFileSync('/proc/sys/net/ipv4/ip_forward', '1');
    if (present.join() === '-P FORWARD ACCEPT') return;
    for (const rule of forwardExceptions(link)) await run(['iptables', '--wait', '-I', ...rule], env);
  }

  /** Gives the network namespace of `pid` an `eth0`, plugged into `port`. */
  async plug(port: string, pid: number, address: string): Promise<void> {
    // The same hardware address on every boot keeps the neighbours' ARP caches true.
    const hardwareAddress = ['02:00', ...address.split('.').map((byte) => Number(byte).toString(16))].join(':');
    await this.#addCable(port, address, `name eth0 address ${hardwareAddress} netns ${pid}`);
    await ip(this.#env, inNetworkOf(pid), [
      'link set lo up',
      `address add ${address}/24 dev eth0`,
      'link set eth0 up',
      `route add default via ${this.#prefix}.1`,
    ]);
  }

  async unplug(port: string): Promise<void> {
    // A host that has died takes its cable with it.
    await this.#configure([`link delete ${port}`]).catch(() => {});
  }

  async applyRules(rules: string): Promise<void> {
    await nft(this.#env, inNetworkOf(this.#holder.pid), rules);
  }

  async stop(): Promise<void> {
    this.#holder.kill();
    await this.#holder.exited;
  }

  /** `farEnd` describes the other end to `ip link add`, which is going to have `address`. */
  async #addCable(port: string, address: string, farEnd: string): Promise<void> {
    const index = FIRST_PORT_INDEX + Number(address.split('.').at(-1));
    await this.#configure([
      `link add ${port} index ${index} type veth peer ${farEnd}`,
      `link set ${port} master lan up`,
    ]);
  }

  #configure(commands: string[]): Promise<string> {
    return ip(this.#env, inNetworkOf(this.#holder.pid), commands);
  }
}
