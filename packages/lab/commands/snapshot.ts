import { copyFile, rename } from 'node:fs/promises';
import { UserError } from '#process/errors';
import { checkNodeNames } from '../cluster/nodes.ts';
import { grantWishes } from '../cluster/wishes.ts';
import { requireMachine } from '../ground/checks.ts';
import { keyringFiles, loadKeyring } from '../pki/keyring.ts';
import { ask } from '../supervisor/client.ts';
import { type CommandDefinition, examples, folderOf } from './command.ts';
import { bringDown } from './down.ts';
import { addUpOptions, wishesOf } from './up-options.ts';
import { bringUp, summary } from './up.ts';

export const snapshot: CommandDefinition = (program, cli) => {
  const family = program
    .command('snapshot')
    .description("save the cluster's objects and keys to a file, and go back to them")
    .addHelpText(
      'after',
      examples('pinnace snapshot save before.snapshot', 'pinnace snapshot restore before.snapshot'),
    );

  family
    .command('save <file>')
    .description('write a snapshot while the cluster runs. Guard it as you would the admin kubeconfig')
    .action(async (file: string) => {
      const [{ EtcdGateway }, { writeSnapshot }] = await Promise.all([
        import('../snapshot/etcd-gateway.ts'),
        import('../snapshot/file.ts'),
      ]);
      const folder = folderOf(family);
      const { etcdServers } = await ask(folder, 'status', {});
      if (etcdServers.length === 0) throw new UserError("a snapshot needs the cluster's keys, which are not here");
      const nowMs = cli.clock.nowMs();
      const etcd = await EtcdGateway.find(etcdServers, loadKeyring(folder.pki, nowMs), nowMs);
      if (!etcd) throw new UserError('etcd does not answer. `pinnace status` shows the faults in force');
      const header = { spec: folder.require().spec, keys: keyringFiles(folder.pki) };
      cli.print(`Saved ${await writeSnapshot(file, header, etcd.readAll())} keys to ${file}`);
    });

  const restore = family
    .command('restore <file>')
    .description("restart the cluster with the snapshot's objects, or make it anew in an empty --dir");
  addUpOptions(restore).action(async (file: string) => {
    const { checkSnapshot } = await import('../snapshot/file.ts');
    const saved = (await checkSnapshot(file)).spec;
    // The file may come from anywhere, and these names become folders.
    for (const { name, host } of saved.nodes) checkNodeNames(name, host);
    const folder = folderOf(restore);
    const stored = folder.read()?.spec;
    const wishes = await wishesOf(restore);
    const spec = grantWishes(stored ?? saved, wishes);
    requireMachine({ ...cli, runtime: spec.runtime, folder: folder.path }, spec.nodes.length > 0);

    if (stored) await bringDown(folder, true, cli);
    else folder.create(spec);
    await copyFile(file, `${folder.pendingSnapshot}.partial`);
    await rename(`${folder.pendingSnapshot}.partial`, folder.pendingSnapshot);
    const status = await bringUp(folder, wishes, cli).catch(async (error: unknown) => {
      if (!stored) await folder.remove();
      throw error;
    });
    cli.print(`Restored ${file}. ${summary(status)}`);
  });
};
