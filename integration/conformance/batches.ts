/** Starting the suite costs seconds of CPU, so one process runs a few tests. */
export const BATCH_SIZE = 4;

export type Batch = readonly string[];

export interface Batches {
  /** These may share a lab. */
  readonly parallel: Batch[];
  /** These need a lab to themselves. */
  readonly serial: Batch[];
}

/** Slow tests go first and alone. The rest are dealt like cards, because neighbours tend to take equally long. */
function deal(names: readonly string[], size: number): Batch[] {
  const slow = names.filter((name) => name.includes('[Slow]'));
  const rest = names.filter((name) => !slow.includes(name));
  const count = Math.ceil(rest.length / size);
  const hands = Array.from({ length: count }, (_, hand) => rest.filter((_name, index) => index % count === hand));
  return [...slow.map((name) => [name]), ...hands];
}

export function planBatches(names: readonly string[], workers: number): Batches {
  const serial = names.filter((name) => /\[(Serial|Disruptive)]/.test(name));
  const parallel = names.filter((name) => !serial.includes(name));
  return {
    parallel: deal(parallel, Math.min(BATCH_SIZE, Math.max(1, Math.ceil(parallel.length / workers)))),
    serial: deal(serial, 1),
  };
}
