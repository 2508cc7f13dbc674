import { once } from 'node:events';
import { UserError } from '#process/errors';
import type { ClusterSpec } from '../cluster/spec.ts';
import type { StartReport } from '../supervisor/protocol.ts';
import { type CommandDefinition, folderOf } from './command.ts';

/** The other end of `launchSupervisor`. */
export const supervise: CommandDefinition = (program, cli) => {
  const command = program.command('supervise', { hidden: true });
  command.action(async () => {
    if (!process.connected) throw new UserError('only `pinnace up` runs this');
    const abandoned = new AbortController();
    // An `up` that is killed before the cluster is ready must not leave half a cluster.
    const abandon = (): void => abandoned.abort();
    process.once('disconnect', abandon);
    const report = (message: StartReport): void => {
      if ('result' in message) process.off('disconnect', abandon);
      process.send?.(message, undefined, undefined, () => {});
    };
    const [spec] = (await once(process, 'message')) as [ClusterSpec];
    const [{ supervise }, { createLogger }] = await Promise.all([
      import('../supervisor/supervise.ts'),
      import('#process/log'),
    ]);
    const surroundings = { ...cli, folder: folderOf(command), log: createLogger('supervisor', 'info') };
    await cli.interruptible((interrupted) =>
      supervise(spec, { ...surroundings, signal: AbortSignal.any([abandoned.signal, interrupted]) }, report),
    );
    process.exit();
  });
};
