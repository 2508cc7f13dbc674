import { check } from '../checkers.ts';
import { recordHistory } from '../run.ts';
import type { Soak } from '../soak.ts';

const SHOWN_VIOLATIONS = 5;

export const faults: Soak = {
  name: 'faults',
  labArgs: ['--control-planes', '3'],
  async run(cluster, { seed, faults: count }) {
    const history = await recordHistory(cluster, { seed, faults: count, progress: console.log });
    const answered = history.operations.filter(({ outcome }) => outcome.kind !== 'unknown').length;
    const events = history.watches.reduce((sum, watch) => sum + watch.events.length, 0);
    console.log(
      `${count} faults, ${answered} of ${history.operations.length} operations answered, ${events} watch events`,
    );
    console.log(`The StatefulSet's pod ran under ${new Set(history.heartbeats).size} uids`);
    return Object.entries(check(history)).map(
      ([guarantee, violations]) =>
        `${guarantee} was violated ${violations.length} times: ${violations.slice(0, SHOWN_VIOLATIONS).join('; ')}`,
    );
  },
};
