// Measures each row on Pinnace and then on its peer, each time on a new cluster, and prints the table.
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { capture } from '#lab/programs/capture';
import { messageOf } from '#process/errors';
import type { Contender, Running } from './contenders/contender.ts';
import { pinnace } from './contenders/pinnace.ts';
import { upstream } from './contenders/upstream.ts';
import { parseOptions } from './options.ts';
import { median, type Row, type Trial } from './row.ts';
import { type Cell, renderTable, type Result, showCell } from './table.ts';

const TRIAL_LIMIT_MS = 180_000;
const SLOW_TRIAL_LIMIT_MS = 900_000;
const FAILED = 'failed';

const options = parseOptions(process.argv.slice(2));

async function runTrial(row: Row, side: Trial['side']): Promise<Cell> {
  if (row.needsRoot && process.getuid?.() !== 0) return 'needs root';
  if (side === 'peer' && row.peer === 'none') return '';
  const isSlow = row.isSlow || (side === 'peer' && row.peer === 'slow');
  if (![side, 'both'].includes(options.side) || (isSlow && !options.slow)) return 'not measured';
  const dir = mkdtempSync(join(tmpdir(), 'pinnace-bench-'));
  const started: Running[] = [];
  async function startOf<T extends Running>(contender: Contender<T>, nodes: number, args?: string[]): Promise<T> {
    const cluster = await contender.start(dir, nodes, args);
    started.push(cluster);
    return cluster;
  }
  const trial: Trial = {
    side,
    startOf,
    start: (nodes = 0) => startOf(side === 'pinnace' ? pinnace : upstream, nodes),
    scaled: (amount) => Math.ceil(amount * options.scale),
  };
  const limitMs = isSlow ? SLOW_TRIAL_LIMIT_MS : (row.limitMs ?? TRIAL_LIMIT_MS) * Math.max(1, options.scale / 4);
  const tooLate = sleep(limitMs).then(() => Promise.reject(new Error(`no result after ${limitMs} ms`)));
  try {
    const figure = await Promise.race([row.measure(trial), tooLate]);
    for (const cluster of started) await cluster.stop();
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    console.error(`${row.name}, ${side}: ${showCell(figure, row.unit)}`);
    return figure;
  } catch (error) {
    const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : '';
    console.error(`${row.name}, ${side}: ${messageOf(error)}${cause}\nThe logs are in ${dir}`);
    await Promise.allSettled(started.map((cluster) => cluster.stop()));
    return FAILED;
  }
}

/** One run without a figure leaves the cell without one. */
const summarize = (cells: Cell[]): Cell => cells.find((cell) => typeof cell === 'string') ?? median(cells.map(Number));

const results: Result[] = [];
for (const row of options.rows) {
  const cells: Record<Trial['side'], Cell[]> = { pinnace: [], peer: [] };
  for (let run = 0; run < options.runs; run++) {
    for (const side of ['pinnace', 'peer'] as const) cells[side].push(await runTrial(row, side));
  }
  results.push({ row, pinnace: summarize(cells.pinnace), peer: summarize(cells.peer) });
}

const etcdVersion = /[\d.]+/.exec(await capture('etcd', ['--version'], {}))?.[0];
console.log(`\n${renderTable(results)}\n`);
console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}, etcd ${etcdVersion}.`);
console.log(options.runs === 1 ? 'One run.' : `The median of ${options.runs} runs.`);
if (options.scale !== 1) console.log(`Every size was scaled by ${options.scale}, so the titles' sizes do not hold.`);
process.exit(results.some((result) => result.pinnace === FAILED || result.peer === FAILED) ? 1 : 0);
