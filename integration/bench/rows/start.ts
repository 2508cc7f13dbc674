import type { Row } from '../row.ts';

export const start: Row = {
  name: 'start',
  title: 'Control plane ready, from an empty folder',
  unit: 'ms',
  measure: async (trial) => (await trial.start()).startMs,
};
