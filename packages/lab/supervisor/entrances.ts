import type { ProcessName } from '../cluster/spec.ts';
import { repeat } from '../host/poll.ts';
import type { Host } from '../plan/site.ts';
import type { LabHost } from './lab-host.ts';
import type { Lab } from './lab.ts';
import { answersReady } from './readiness.ts';

const API_CHECK_INTERVAL_MS = 200;
const NODE_CHECK_INTERVAL_MS = 500;
/** The lab makes or sees nearly every failure of a node, so while it knows of none it seldom asks. */
const CALM_NODE_CHECK_INTERVAL_MS = 2500;
const CHECK_LIMIT_MS = 500;

/** A way in that points at a host whose process is ready, as a load balancer would. It moves only on a failure. */
class Entrance {
  readonly #lab: Lab;
  readonly #process: ProcessName;
  readonly #point: (host: Host) => Promise<void>;
  #chosen: LabHost | undefined;

  constructor(lab: Lab, process: ProcessName, point: (host: Host) => Promise<void>) {
    this.#lab = lab;
    this.#process = process;
    this.#point = point;
  }

  get candidates(): LabHost[] {
    return this.#lab.hosts.filter(({ host }) => host.processes.includes(this.#process));
  }

  /** Whether the lab knows of nothing that could have closed it. */
  get seemsOpen(): boolean {
    return !this.#lab.hasCuts && this.#chosen?.agent?.process(this.#process)?.state === 'running';
  }

  async pointAt(next: LabHost | undefined): Promise<void> {
    if (!next) return;
    await this.#point(next.host);
    this.#chosen = next;
  }

  async moveIfClosed(): Promise<void> {
    const others = this.candidates.filter((host) => host !== this.#chosen);
    if (others.length === 0 || (await this.#serves(this.#chosen))) return;
    await this.pointAt(others[(await Promise.all(others.map((host) => this.#serves(host)))).indexOf(true)]);
  }

  async #serves(host: LabHost | undefined): Promise<boolean> {
    const address = host?.agent?.process(this.#process)?.plan.healthAddress;
    return address !== undefined && answersReady(address, CHECK_LIMIT_MS);
  }
}

async function keepApiOpen(lab: Lab, entrance: Entrance): Promise<void> {
  await entrance.pointAt(entrance.candidates[0]);
  // Control planes cannot be added later.
  if (entrance.candidates.length > 1) void repeat(lab.options, API_CHECK_INTERVAL_MS, () => entrance.moveIfClosed());
}

async function keepLoadBalancersOpen(lab: Lab, entrance: Entrance): Promise<void> {
  const { clock } = lab.options;
  await entrance.pointAt(entrance.candidates[0]);
  let checkedAtMs = clock.monotonicMs();
  void repeat(lab.options, NODE_CHECK_INTERVAL_MS, async () => {
    if (entrance.seemsOpen && clock.monotonicMs() - checkedAtMs < CALM_NODE_CHECK_INTERVAL_MS) return;
    checkedAtMs = clock.monotonicMs();
    await entrance.moveIfClosed();
  });
}

/** The API's port on 127.0.0.1, and the machine's route to Services of the type LoadBalancer. */
export async function keepEntrancesOpen(lab: Lab): Promise<void> {
  const { publishApi, routeLoadBalancers } = lab.options.ground;
  await Promise.all([
    keepApiOpen(lab, new Entrance(lab, 'apiserver', publishApi)),
    routeLoadBalancers && keepLoadBalancersOpen(lab, new Entrance(lab, 'kube-proxy', routeLoadBalancers)),
  ]);
}
