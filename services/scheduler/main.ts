import { clientFlags, connect } from '#client/connect';
import { leaderElectionFlags, whileLeading } from '#client/leader-election';
import { tuneForBursts } from '#process/engine';
import { flag } from '#process/flags';
import { runProcess } from '#process/run';
import { readPolicy } from './policy.ts';
import { providerNames, providers } from './providers.ts';
import { Scheduler } from './scheduler.ts';

const DEFAULT_SCHEDULER_NAME = 'default-scheduler';

runProcess({
  name: 'scheduler',
  summary: 'Chooses a node for each pod that has none.',
  flags: {
    ...clientFlags,
    ...leaderElectionFlags,
    'scheduler-name': flag.string(DEFAULT_SCHEDULER_NAME, 'Only pods with this spec.schedulerName are scheduled'),
    'algorithm-provider': flag.choice(providerNames, 'The set of predicates and priorities'),
    'policy-config-file': flag.optional("A Policy in JSON or YAML, whose lists replace the provider's"),
  },
  async start(flags, context) {
    tuneForBursts();
    const provider = providers[flags['algorithm-provider']];
    const policyFile = flags['policy-config-file'];
    const profile = policyFile ? await readPolicy(policyFile, provider) : provider;
    const name = flags['scheduler-name'];
    const leaseName = name === DEFAULT_SCHEDULER_NAME ? 'kube-scheduler' : name;
    whileLeading(leaseName, flags, context, connect(flags, context.clock, context.reloads), (leadership) => {
      void new Scheduler({ ...context, ...leadership }, name, profile).start();
    });
  },
});
