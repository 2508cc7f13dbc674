import type { VNode } from 'preact';
import type { Second, View } from '../view.ts';
import { count } from './parts.tsx';

const SECOND_MS = 1000;
/** In percent of the plot's height. The rest is for the faults' labels. */
const BARS_HEIGHT = 74;
/** One failure among a thousand successes must still show. */
const MIN_BAR_HEIGHT = 2;
/** In percent of the plot's width. */
const LABEL_WIDTH = 15;
const OUTCOMES = [
  ['failed', 'failed', 'bad'],
  ['served', 'served', 'good'],
  ['missed', 'tries unanswered', 'waiting'],
] as const;

const percent = (value: number): string => `${value}%`;

function Bar({ second, x, width, peak }: { second: Second; x: number; width: number; peak: number }): VNode {
  let top = 100;
  return (
    <g>
      <title>{OUTCOMES.map(([outcome, label]) => `${second[outcome]} ${label}`).join(', ')}</title>
      {OUTCOMES.filter(([outcome]) => second[outcome] > 0).map(([outcome, , mood]) => {
        const height = Math.max(MIN_BAR_HEIGHT, (second[outcome] / peak) * BARS_HEIGHT);
        top -= height;
        return (
          <rect
            key={outcome}
            class={mood}
            x={percent(x)}
            y={percent(top)}
            width={percent(width * 0.8)}
            height={percent(height)}
          />
        );
      })}
    </g>
  );
}

function Hint({ view: { runtime, hosts, services } }: { view: View }): VNode {
  if (runtime === 'simulated') return <p class="hint">Simulated nodes carry no traffic.</p>;
  const port = services.items.find(({ nodePort }) => nodePort)?.nodePort;
  const node = hosts.find(({ nodes, state }) => nodes.length > 0 && state === 'on');
  return (
    <p class="hint">
      No connections in the last minute.{' '}
      {port && node && (
        <>
          Make some: <code>{`while sleep 0.05; do curl -m 1 ${node.address}:${port}; done`}</code>
        </>
      )}
    </p>
  );
}

export function Plot({ view }: { view: View }): VNode {
  const { seconds, faults } = view.plot;
  const peak = Math.max(...seconds.map(({ served, missed, failed }) => served + missed + failed));
  const width = 100 / seconds.length;
  // A fault may be newer than the last whole second.
  const xOf = (atMs: number): number => Math.min(100, ((atMs - (seconds[0]?.atMs ?? 0)) / SECOND_MS) * width);
  return (
    <section aria-label="Connections">
      <h2>
        Connections to Services
        {OUTCOMES.map(([outcome, label, mood]) => (
          <span key={outcome} class={`legend ${mood}`}>
            <i class="dot" /> {count(seconds.reduce((sum, second) => sum + second[outcome], 0))} {label}
          </span>
        ))}
      </h2>
      <div class="card plot">
        <svg role="img" aria-label="Connections in each second of the last minute">
          {seconds.map((second) => (
            <Bar key={second.atMs} second={second} x={xOf(second.atMs)} width={width} peak={peak} />
          ))}
          {faults.map(({ atMs }) => (
            <line key={atMs} x1={percent(xOf(atMs))} x2={percent(xOf(atMs))} y1="0" y2="100%" />
          ))}
          {faults.map(({ atMs, details }, index) => {
            // Labels on different sides of two close lines would read as each other's, so only the oldest change sides.
            const isOld = xOf(atMs) < LABEL_WIDTH;
            return (
              <text
                key={atMs}
                x={percent(xOf(atMs))}
                y={10 + (index % 2) * 13}
                dx={isOld ? 5 : -5}
                text-anchor={isOld ? 'start' : 'end'}
              >
                {details?.['action']} {details?.['target']}
              </text>
            );
          })}
        </svg>
        {peak === 0 && <Hint view={view} />}
        <div class="axis quiet">
          <span>a minute ago</span>
          <span>{peak > 0 && `tallest bar: ${count(peak)} in a second`}</span>
          <span>now</span>
        </div>
      </div>
    </section>
  );
}
