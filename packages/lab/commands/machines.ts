import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { availableParallelism, hostname, networkInterfaces, totalmem } from 'node:os';
import { join as joinPath } from 'node:path';
import { parseBootstrapToken } from '#api/bootstrap-token';
import { messageOf, UserError } from '#process/errors';
import { parseAddress } from '#process/listen';
import { fetchImages, hubOfNode } from '../agents/hub-client.ts';
import { describeNode } from '../cluster/nodes.ts';
import { grantWishes } from '../cluster/wishes.ts';
import { requireMachine } from '../ground/checks.ts';
import { publishAuthority } from '../machines/admission.ts';
import { mayNameNode } from '../machines/certificates.ts';
import { enrol, keepCredentials } from '../machines/enrol.ts';
import { openAdminApi } from '../scenario/open-api.ts';
import { type CommandDefinition, examples, folderOf, wholeNumber } from './command.ts';
import { bringDown } from './down.ts';
import { createToken } from './token.ts';
import { bringUp, suggest } from './up.ts';

const TOKEN_LIFE_MS = 24 * 3_600_000;

function ownAddress(given: string | undefined): string {
  const addresses = Object.values(networkInterfaces())
    .flatMap((list) => list ?? [])
    .flatMap(({ family, internal, address }) => (family === 'IPv4' && !internal ? address : []));
  const chosen = given ?? (addresses.length === 1 ? addresses[0] : undefined);
  if (chosen !== undefined && addresses.includes(chosen)) return chosen;
  throw new UserError(`--address must be one of this machine's: ${addresses.join(', ') || 'it has none'}`);
}

/** Connecting a UDP socket sends nothing, and has the kernel choose a route. */
async function addressTowards(host: string, port: number): Promise<string> {
  const socket = createSocket('udp4');
  try {
    socket.connect(port, host);
    await once(socket, 'connect');
    return socket.address().address;
  } catch (error) {
    throw new UserError(`cannot reach ${host}: ${messageOf(error)}`);
  } finally {
    socket.close();
  }
}

export const init: CommandDefinition = (program, cli) => {
  const command = program
    .command('init')
    .description('start a control plane that other machines can join')
    .option('--address <ip>', 'where they reach this machine (default: its only address)')
    .option('--port <port>', "the API's port (default: 6443)", wholeNumber(65_535))
    .addHelpText('after', examples('pinnace init --address 192.168.0.2'));
  command.action(async (options: { address?: string; port?: number }) => {
    const folder = folderOf(command);
    if (options.port === 0) throw new UserError('other machines need a port that stays the same, so not 0');
    const address = ownAddress(options.address ?? folder.read()?.spec.machine?.address);
    const { apiUrl } = await bringUp(folder, { nodes: 0, port: options.port, machine: { address } }, cli);
    const api = openAdminApi(folder);
    const hash = await publishAuthority(api, joinPath(folder.pki, 'cluster-ca.crt'));
    const token = await createToken(api, {
      expiresAtMs: cli.clock.nowMs() + TOKEN_LIFE_MS,
      groups: [],
      description: 'from init',
    });
    cli.print(`The control plane is up at ${apiUrl}. ${suggest('Here', folder, cli)}
On each machine that is to be a node, as root and within a day:

  pinnace join ${new URL(api.url).hostname}:${folder.require().spec.port} --token ${token} --ca-hash ${hash}
`);
  });
};

export const join: CommandDefinition = (program, cli) => {
  const command = program
    .command('join <address:port>')
    .description('make this machine a node of the cluster that `init` started')
    .requiredOption('--token <token>', 'a bootstrap token')
    .requiredOption('--ca-hash <sha256:hex>', "the hash of the cluster's CA")
    .option('--name <name>', "the node's name (default: the machine's)")
    .option('--address <ip>', 'where the others reach this machine (default: the address that faces the cluster)')
    .addHelpText('after', examples('pinnace join 192.168.0.2:6443 --token abcdef.0123456789abcdef --ca-hash sha256:…'));
  command.action(
    async (target: string, options: { token: string; caHash: string; name?: string; address?: string }) => {
      const folder = folderOf(command);
      const { token, caHash: hash, name = hostname().toLowerCase().replace(/\..*/, '') } = options;
      if (folder.read())
        throw new UserError(`${folder.path} is in use. \`pinnace up\` restarts it, or give another --dir`);
      if (!parseBootstrapToken(token)) throw new UserError('a token looks like abcdef.0123456789abcdef');
      const node = describeNode(name, {
        cpu: String(availableParallelism()),
        memory: `${Math.floor(totalmem() / 1024)}Ki`,
      });
      if (!mayNameNode(name)) throw new UserError(`${name} is one of the apiserver's names. Give another --name`);
      requireMachine({ ...cli, runtime: 'containerd', folder: folder.path }, true);
      const { host, port } = parseAddress(target);
      const address = ownAddress(options.address ?? (await addressTowards(host, port)));
      const files = await enrol({ server: `https://${host}:${port}`, hub: host, token, hash }, name, cli.clock);

      folder.create(grantWishes(undefined, { nodes: [node], port, machine: { address, server: host } }));
      const settle = async (): Promise<unknown> => {
        keepCredentials(files, folder.host(name));
        await fetchImages(hubOfNode(host, folder.host(name)), folder.images);
        return bringUp(folder, {}, cli);
      };
      await settle().catch(async (error: unknown) => {
        if (!folder.read()?.cgroups) await folder.remove();
        throw error;
      });
      cli.print(`This machine has joined as ${name}.`);
    },
  );
};

export const leave: CommandDefinition = (program, cli) => {
  const command = program.command('leave').description('undo `join`, and leave nothing behind on this machine');
  command.action(async () => {
    const folder = folderOf(command);
    const { machine, nodes } = folder.require().spec;
    if (!machine?.server) throw new UserError(`${folder.path} has joined no cluster. \`pinnace destroy\` removes it`);
    await bringDown(folder, true, cli);
    await folder.remove();
    cli.print(`This machine has left. Where the admin's kubeconfig is, run: kubectl delete node ${nodes[0]?.name}`);
  });
};
