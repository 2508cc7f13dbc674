import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { HostView, Mood, NodeView, ProcessView, View } from '../view.ts';
import { PageActions } from './actions.ts';
import { count, FaultButton, ObjectLink, PodList } from './parts.tsx';

const LOSS_PERCENT = 30;
const NODE_MOODS: Record<NodeView['status'], Mood> = {
  Ready: 'good',
  NotReady: 'bad',
  Cordoned: 'waiting',
  Unregistered: 'idle',
};

function Process({ host, process: { name, state, leads } }: { host: HostView; process: ProcessView }): VNode {
  const target = `${host.name}/${name}`;
  const mood = state === 'running' ? 'good' : state === 'killed' ? 'bad' : 'waiting';
  // Nothing would be left to bring it back with.
  const canBreak = host.state === 'on' && name !== 'dashboard';
  const isBroken = state === 'killed' || state === 'paused';
  return (
    <div class={`process ${mood}`} role="group" aria-label={target}>
      <i class="dot" />
      <span class="name">{name}</span>
      {leads && <span class="leader">leader</span>}
      {state !== 'running' && host.state === 'on' && <span class="state">{state}</span>}
      {canBreak && isBroken && <FaultButton fault={{ action: 'heal', target }}>Heal</FaultButton>}
      {canBreak && !isBroken && (
        <span class="on-hover">
          <FaultButton fault={{ action: 'kill', target }}>Kill</FaultButton>
          <FaultButton fault={{ action: 'pause', target }}>Pause</FaultButton>
        </span>
      )}
    </div>
  );
}

function HostFaults({ host, hasNetwork, isBroken }: { host: HostView; hasNetwork: boolean; isBroken: boolean }): VNode {
  const target = host.name;
  const canBreak = host.state === 'on' && !host.processes.some(({ name }) => name === 'dashboard');
  return (
    <footer>
      {canBreak && <FaultButton fault={{ action: 'kill', target }}>Kill</FaultButton>}
      {canBreak && <FaultButton fault={{ action: 'pause', target }}>Pause</FaultButton>}
      {canBreak && hasNetwork && (
        <>
          <FaultButton fault={{ action: 'partition', target, peers: [], oneWay: false }}>Cut off</FaultButton>
          <FaultButton fault={{ action: 'loss', target, percent: LOSS_PERCENT }}>{`Lose ${LOSS_PERCENT}%`}</FaultButton>
        </>
      )}
      {isBroken && <FaultButton fault={{ action: 'heal', target }}>Heal</FaultButton>}
    </footer>
  );
}

/** One square for each node, brighter where it has pods. */
function NodeGrid({ nodes }: { nodes: readonly NodeView[] }): VNode {
  const { select } = useContext(PageActions);
  return (
    <div class="squares">
      {nodes.map(({ name, status, pods }) => (
        <button
          key={name}
          class={`${NODE_MOODS[status]} ${pods.total > 0 ? 'used' : ''}`}
          title={`${name}: ${status}, pods: ${pods.total}`}
          tabIndex={-1}
          onClick={() => select(`Node/${name}`)}
        />
      ))}
    </div>
  );
}

function gridSummary(nodes: readonly NodeView[]): string {
  const ready = nodes.filter(({ status }) => status === 'Ready').length;
  const pods = nodes.reduce((sum, node) => sum + node.pods.total, 0);
  return `${count(ready)} of ${count(nodes.length)} nodes Ready, ${count(pods)} pods`;
}

function Host({ host, view }: { host: HostView; view: View }): VNode {
  const { name, address, state, nodes, processes } = host;
  const node = nodes.find((each) => each.name === name);
  const isPool = !node && nodes.length > 0;
  const actions = view.faults
    .map((fault) => fault.split(' '))
    .flatMap(([action, target]) => (target === name ? action : []));
  const isBroken = actions.length > 0;
  return (
    <article class={`card ${isBroken ? 'broken' : ''} ${isPool ? 'wide' : ''} ${state}`} aria-label={name}>
      <header>
        <h3>
          <ObjectLink object={`${node ? 'Node' : 'Host'}/${name}`}>{name}</ObjectLink>
        </h3>
        <span class="quiet">{isPool ? gridSummary(nodes) : view.runtime !== 'simulated' && address}</span>
        {state !== 'on' && <span class="badge bad">{state}</span>}
        {state === 'on' && isBroken && <span class="badge bad">{actions[0]}</span>}
        {node && <span class={`badge ${NODE_MOODS[node.status]}`}>{node.status}</span>}
      </header>
      <div>
        {processes.map((process) => (
          <Process key={process.name} host={host} process={process} />
        ))}
      </div>
      {node && <PodList pods={node.pods} />}
      {isPool && <NodeGrid nodes={nodes} />}
      <HostFaults host={host} hasNetwork={view.runtime !== 'simulated'} isBroken={isBroken} />
    </article>
  );
}

export function Hosts({ view }: { view: View }): VNode {
  const { hosts, otherNodes, unscheduled } = view;
  const runsPods = ({ processes }: HostView): boolean => processes.some(({ name }) => name === 'kubelet');
  const card = (host: HostView): VNode => <Host key={host.name} host={host} view={view} />;
  return (
    <>
      <section aria-label="Control plane">
        <h2>Control plane</h2>
        <div class="cards control">{hosts.filter((host) => !runsPods(host)).map(card)}</div>
      </section>
      <section aria-label="Nodes" class={view.apiSilentMs === undefined ? '' : 'stale'}>
        <h2>Nodes</h2>
        <div class="cards">
          {hosts.filter((host) => runsPods(host) && host.nodes.length > 0).map(card)}
          {otherNodes.length > 0 && (
            <article class="card wide" aria-label="Other nodes">
              <header>
                <h3>Other nodes</h3>
                <span class="quiet">{gridSummary(otherNodes)}</span>
              </header>
              <NodeGrid nodes={otherNodes} />
            </article>
          )}
          {unscheduled.total > 0 && (
            <article class="card wide" aria-label="Without a node">
              <h3>Without a node</h3>
              <PodList pods={unscheduled} />
            </article>
          )}
        </div>
      </section>
    </>
  );
}
