import type { Row } from '../row.ts';

export const nodesReady: Row = {
  name: 'nodes-ready',
  title: '`up` with three real nodes, from an empty folder',
  unit: 's',
  needsRoot: true,
  peer: 'none',
  measure: async (trial) => (await trial.start(3)).startMs / 1000,
};
