import { Counter, Gauge } from 'prom-client';
import type { PriorityLevel } from './priority-level.ts';

export const dispatched = new Counter({
  name: 'apiserver_flowcontrol_dispatched_requests_total',
  help: 'Requests that were given a seat',
  labelNames: ['flow_schema', 'priority_level'],
});

export const rejected = new Counter({
  name: 'apiserver_flowcontrol_rejected_requests_total',
  help: 'Requests that were refused with 429',
  labelNames: ['flow_schema', 'priority_level', 'reason'],
});

const GAUGES: [name: string, help: string, read: (level: PriorityLevel) => number][] = [
  ['current_executing_requests', 'Requests that have a seat', ({ ordinary, bulk }) => ordinary.taken + bulk.taken],
  [
    'current_inqueue_requests',
    'Requests that wait for a seat',
    ({ ordinary, bulk }) => ordinary.waiting + bulk.waiting,
  ],
  [
    'nominal_limit_seats',
    "The level's share of all seats",
    ({ ordinary }) => (ordinary.limit === Infinity ? 0 : ordinary.limit),
  ],
];

/** They are read when scraped, so they cost a request nothing. */
export function publishGauges(levels: ReadonlyMap<string, PriorityLevel>): void {
  for (const [name, help, read] of GAUGES) {
    new Gauge({
      name: `apiserver_flowcontrol_${name}`,
      help,
      labelNames: ['priority_level'],
      collect() {
        this.reset();
        for (const [levelName, level] of levels) this.set({ priority_level: levelName }, read(level));
      },
    });
  }
}
