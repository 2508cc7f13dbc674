import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Row, timeMs } from '../row.ts';

/** Past the start, whose last work is that V8 shrinks most of the heaps. */
const SETTLE_MS = 15_000;
const WINDOW_MS = 20_000;
const MS_PER_TICK = 10;

/** The benchmark has a PID namespace to itself, so every other process that it sees is the lab's or sits waiting. */
function othersCpuMs(): number {
  const others = readdirSync('/proc').filter((name) => /^\d+$/.test(name) && Number(name) !== process.pid);
  const ticks = others.flatMap((pid) => {
    const afterName = readFileSync(`/proc/${pid}/stat`, 'utf8').replace(/^.*\) /s, '');
    // User and system time, and the same of its children that have ended.
    return afterName.split(' ').slice(11, 15).map(Number);
  });
  return ticks.reduce((sum, count) => sum + count) * MS_PER_TICK;
}

export const idleCpu: Row = {
  name: 'idle-cpu',
  title: 'Share of one core that an idle lab with three real nodes takes',
  unit: '%',
  needsRoot: true,
  peer: 'none',
  async measure({ start, scaled }) {
    await start(3);
    await sleep(scaled(SETTLE_MS));
    const beforeMs = othersCpuMs();
    const windowMs = await timeMs(() => sleep(scaled(WINDOW_MS)));
    return (100 * (othersCpuMs() - beforeMs)) / windowMs;
  },
};
