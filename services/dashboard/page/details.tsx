import { Fragment, type VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { ObjectDetails } from '../view.ts';
import { PageActions } from './actions.ts';
import { useLive } from './api.ts';
import { PodList } from './parts.tsx';
import { Entry } from './timeline.tsx';

const REFRESH_MS = 1000;

function LogText({ pod, container }: { pod: string; container: string }): VNode {
  const { value, problem } = useLive<string>('/api/log', { pod, container }, REFRESH_MS);
  return (
    <>
      {problem && <p class="notice waiting">No log: {problem}</p>}
      {value !== undefined && (
        <div class="log">
          <pre>{value || 'The log is empty.'}</pre>
        </div>
      )}
    </>
  );
}

function Log({ pod, containers }: { pod: string; containers: readonly string[] }): VNode {
  const [container, choose] = useState(containers[0] ?? '');
  return (
    <section aria-label="Log">
      <h2>
        Log
        <select aria-label="Container" value={container} onChange={({ currentTarget }) => choose(currentTarget.value)}>
          {containers.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </h2>
      <LogText key={container} pod={pod} container={container} />
    </section>
  );
}

function Why({ why }: Pick<ObjectDetails, 'why'>): VNode {
  const startMs = why[0]?.atMs ?? 0;
  return (
    <section aria-label="Why">
      <h2>Why</h2>
      {why.length === 0 && <p class="quiet">The recent timeline has nothing about it.</p>}
      <ol>
        {why.map((record, index) => (
          <Entry key={index} record={record} time={`+${((record.atMs - startMs) / 1000).toFixed(3)} s`} />
        ))}
      </ol>
    </section>
  );
}

export function Details({ object }: { object: string }): VNode {
  const { select } = useContext(PageActions);
  const { value } = useLive<ObjectDetails>('/api/details', { object }, REFRESH_MS);
  return (
    <section aria-label="Details" class="details">
      <header>
        <h3>{object}</h3>
        <button class="action" onClick={() => select(undefined)}>
          Close
        </button>
      </header>
      <dl>
        {value?.facts.map(([name, fact]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{fact}</dd>
          </Fragment>
        ))}
      </dl>
      {value && value.pods.total > 0 && <PodList pods={value.pods} />}
      {value && <Why why={value.why} />}
      {value && value.containers.length > 0 && <Log pod={object.slice('Pod/'.length)} containers={value.containers} />}
    </section>
  );
}
