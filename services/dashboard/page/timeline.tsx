import type { VNode } from 'preact';
import type { TimelineRecord } from '#process/timeline/record';
import type { View } from '../view.ts';
import { ObjectLink, shortName } from './parts.tsx';

const BAD_NEWS = /fault|expired|evicted|crashed|unschedulable|unready|deposed|gap/;
const GOOD_NEWS = /-ready|elected/;

const clockTime = (atMs: number): string =>
  new Date(atMs).toLocaleTimeString('en-GB', {
    hour: '2-digit',
    minute: '2-digit',
    second: '2-digit',
    fractionalSecondDigits: 2,
  });

export function Entry({ record, time }: { record: TimelineRecord; time: string }): VNode {
  const { what, object, message, host, process } = record;
  return (
    <li class={BAD_NEWS.test(what) ? 'bad' : GOOD_NEWS.test(what) ? 'good' : 'plain'}>
      <time>{time}</time>
      <div class="what">
        <span class="state">{what}</span>
        {object && <ObjectLink object={object}>{shortName(object)}</ObjectLink>}
      </div>
      <p>
        {message} <span class="source">{`${host}/${process}`}</span>
      </p>
    </li>
  );
}

export function Timeline({ view: { timeline, hasTimeline } }: { view: View }): VNode {
  return (
    <section aria-label="Timeline" class="timeline">
      <h2>Timeline</h2>
      {!hasTimeline && <p class="notice waiting">NATS does not answer, so the timeline and the traffic stand still.</p>}
      <ol>
        {timeline.map((record) => {
          const { atMs, host, what, object, message } = record;
          return <Entry key={[atMs, host, what, object, message].join()} record={record} time={clockTime(atMs)} />;
        })}
      </ol>
    </section>
  );
}
