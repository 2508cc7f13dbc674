import type { Probe } from '#api/types';
import { expand } from '../containers/environment.ts';
import type { NodeContext } from '../context.ts';
import { startKey } from '../pods/actions.ts';
import { type AnyContainer, fieldPathOf, type Member, membersOf } from '../pods/members.ts';
import { containerStatusesOf, runIdOf } from '../pods/remembered-runs.ts';
import { type Health, latestRun, podIPOf, type PodView } from '../pods/view.ts';
import type { Run } from '../runtime/runtime.ts';
import { RunMonitor } from './monitor.ts';

const PROBE_NAMES = { startup: 'Startup', readiness: 'Readiness', liveness: 'Liveness' };

type Sight = Pick<PodView, 'pod' | 'sandboxes' | 'runs' | 'busy'>;

/** A probe's command can refer to the variables that the spec spells out. */
function withVariables(probe: Probe, { env = [] }: AnyContainer): Probe {
  if (probe.exec === undefined) return probe;
  const literals = new Map(env.flatMap(({ name, value }) => (value ? [[name, value]] : [])));
  return { exec: { command: probe.exec.command?.map((word) => expand(word, literals)) } };
}

/** Keeps a monitor on each of one pod's running containers. */
export class PodMonitors {
  readonly #context: NodeContext;
  readonly #onChange: () => void;
  /** By run id. A monitor outlasts its run, because its verdict bears on the restart. */
  readonly #monitors = new Map<string, RunMonitor>();

  constructor(context: NodeContext, onChange: () => void) {
    this.#context = context;
    this.#onChange = onChange;
  }

  /** Starts and stops monitors to match what runs, and returns their findings by run id. */
  follow(sight: Sight): Map<string, Health> {
    for (const [id, monitor] of this.#monitors) {
      const run = sight.runs.find((candidate) => candidate.id === id);
      if (run?.state !== 'running') monitor.stop();
      if (run === undefined) this.#monitors.delete(id);
    }
    for (const member of membersOf(sight.pod)) {
      const run = latestRun(sight, member);
      if (run?.state !== 'running' || this.#monitors.has(run.id) || sight.busy.has(startKey(member))) continue;
      this.#monitors.set(run.id, this.#monitor(sight, member, run));
    }
    return new Map([...this.#monitors].map(([id, { health }]) => [id, health]));
  }

  #monitor(sight: Sight, member: Member, { id: runId, startedAtMs }: Run): RunMonitor {
    const { machine, events, clock, node } = this.#context;
    const { pod } = sight;
    const { container } = member;
    const target = { runId, container, podIP: podIPOf(sight, node.ip) ?? '' };
    return new RunMonitor({
      container,
      startedAtMs,
      reported: containerStatusesOf(pod.status).find(({ containerID }) => runIdOf(containerID) === runId),
      clock,
      execute: (probe, signal) =>
        machine.runHandler(withVariables(probe, container), target, probe.timeoutSeconds ?? 1, signal),
      onFailure: (kind, message) =>
        events.warning(pod, 'Unhealthy', `${PROBE_NAMES[kind]} probe failed: ${message}`, fieldPathOf(member)),
      onChange: this.#onChange,
    });
  }
}
