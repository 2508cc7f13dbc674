import { render, type VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { View } from '../view.ts';
import { type Actions, PageActions } from './actions.ts';
import { call, keepToken, problemOf, useLive } from './api.ts';
import { Details } from './details.tsx';
import { Hosts } from './hosts.tsx';
import { count, FaultButton } from './parts.tsx';
import { Plot } from './plot.tsx';
import { Services } from './services.tsx';
import { Timeline } from './timeline.tsx';

const REFRESH_MS = 250;

function Tally({ ready, all, noun }: { ready: number; all: number; noun: string }): VNode {
  return (
    <span class={`legend ${ready === all ? 'good' : 'waiting'}`}>
      <i class="dot" /> {count(ready)} of {count(all)} {noun} ready
    </span>
  );
}

function Summary({ view: { totals, faults, apiSilentMs } }: { view: View }): VNode {
  return (
    <>
      <Tally ready={totals.readyNodes} all={totals.nodes} noun="nodes" />
      <Tally ready={totals.readyPods} all={totals.pods} noun="pods" />
      {apiSilentMs !== undefined && <span class="quiet">as last seen</span>}
      <div class="faults" role="status" aria-label="Faults in force">
        {faults.map((fault) => (
          <span key={fault} class="badge bad">
            {fault}
          </span>
        ))}
        {faults.length > 0 && <FaultButton fault={{ action: 'heal' }}>Heal all</FaultButton>}
      </div>
    </>
  );
}

function silence(view: View | undefined): string | undefined {
  if (view?.apiSilentMs === undefined) return undefined;
  return `The API has not answered for ${count(view.apiSilentMs / 1000)} s. Nodes, pods and Services are as last seen; the rest is live.`;
}

function Page(): VNode {
  const [search, setSearch] = useState('');
  const [selected, select] = useState<string>();
  const [refusal, setRefusal] = useState<string>();
  const { value: view, problem } = useLive<View>('/api/view', { search }, REFRESH_MS);
  const actions = useMemo<Actions>(
    () => ({
      select,
      inject(fault) {
        setRefusal(undefined);
        call('/api/faults', { method: 'POST', body: JSON.stringify(fault) }).catch((error: unknown) =>
          setRefusal(problemOf(error)),
        );
      },
    }),
    [],
  );
  const alert = problem ?? refusal ?? silence(view);

  return (
    <PageActions.Provider value={actions}>
      <header class={view?.apiSilentMs === undefined ? 'top' : 'top stale'}>
        <h1>
          <img src="/icon.svg" alt="" /> Pinnace
        </h1>
        {view && <Summary view={view} />}
        <input
          type="search"
          placeholder="Find a pod, node or Service"
          value={search}
          onInput={({ currentTarget }) => setSearch(currentTarget.value)}
        />
      </header>
      {alert && (
        <p class="notice bad floating" role="alert" onClick={() => setRefusal(undefined)}>
          {alert}
        </p>
      )}
      {view && (
        <main class={problem ? 'lost' : ''}>
          <Plot view={view} />
          <Hosts view={view} />
          <Services view={view} />
        </main>
      )}
      {view && <aside>{selected ? <Details key={selected} object={selected} /> : <Timeline view={view} />}</aside>}
    </PageActions.Provider>
  );
}

keepToken();
// A new link to the same port changes only the fragment, which loads nothing.
addEventListener('hashchange', keepToken);
render(<Page />, document.body);
