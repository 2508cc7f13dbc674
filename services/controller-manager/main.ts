import { connect } from '#client/connect';
import { EventRecorder } from '#client/events';
import { Informers } from '#client/informers';
import { whileLeading } from '#client/leader-election';
import { tuneForBursts } from '#process/engine';
import { readTextFile } from '#process/files';
import { runProcess } from '#process/run';
import { Catalog } from './catalog.ts';
import { labProvider } from './cloud-provider.ts';
import { readSigningAuthority } from './certificates/authority.ts';
import { chooseControllers } from './controllers.ts';
import { checkPodRanges, flags } from './flags.ts';

runProcess({
  name: 'controller-manager',
  summary: 'Runs the controllers, which bring the cluster in line with what its objects ask for.',
  flags,
  async start(flags, process) {
    tuneForBursts();
    checkPodRanges(flags);
    const controllers = chooseControllers(flags.controllers);
    const rootCa = readTextFile(flags['root-ca-file']);
    const signingAuthority = readSigningAuthority(flags);
    const client = connect(flags, process.clock, process.reloads);
    await client.connection.session();

    whileLeading('kube-controller-manager', flags, process, client, (leadership) => {
      const term = { ...process, ...leadership };
      const informers = new Informers(term);
      const catalog = new Catalog({ ...term, informers });
      const shared = { ...term, informers, catalog, flags, rootCa, signingAuthority, cloud: labProvider(flags) };
      const runners = controllers.map(({ name, wire }) =>
        wire({ ...shared, name, events: new EventRecorder(term, { component: name }) }),
      );
      for (const runner of [...runners, catalog]) void runner.start();
    });
  },
});
