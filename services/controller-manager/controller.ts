import type { Draft, Kind, KubeObject } from '#api/kind';
import type { Cache } from '#client/cache';
import { carryOut, type Reporters } from '#client/carry-out';
import { unlessRefused } from '#client/client';
import type { Plan, Subject } from '#client/plan';
import { Runner, type RunnerContext } from '#client/runner';
import { sleep } from '#process/clock';
import type { Catalog } from './catalog.ts';
import type { Authority } from './certificates/authority.ts';
import type { CloudProvider } from './cloud-provider.ts';
import type { Flags } from './flags.ts';

export interface ControllerContext extends RunnerContext, Reporters {
  /** The controller's own name. */
  readonly name: string;
  readonly flags: Flags;
  readonly catalog: Catalog;
  readonly cloud: CloudProvider;
  /** The contents of `--root-ca-file`. */
  readonly rootCa: string;
  /** The contents of `--cluster-signing-cert-file` and `--cluster-signing-key-file`. */
  readonly signingAuthority: Authority | undefined;
}

export interface Controller {
  /** For `--controllers`, events and metrics. Upstream's name, where it has one. */
  readonly name: string;
  /** Says which changes mark which keys. The runner is started once every controller has been wired. */
  readonly wire: (context: ControllerContext) => { start(): Promise<unknown> };
}

/** One controller made of several runners. */
export const together = (name: string, ...parts: Controller['wire'][]): Controller => ({
  name,
  wire(context) {
    const runners = parts.map((wire) => wire(context));
    return { start: () => Promise.all(runners.map((runner) => runner.start())) };
  },
});

/**
 * Planning for a workload takes time in proportion to its pods, and each of them brings events. Resting afterwards lets
 * those gather, so that a large workload does not cost the square of its size. A small one never rests.
 */
const REST = { afterPlanningMs: 1, factor: 5, maxMs: 100 };

/** It may first read from the apiserver, where a cache is not proof enough. */
type Planner<T extends Subject> = (subject: T, nowMs: number) => Plan<T> | Promise<Plan<T>>;

/** A runner whose keys name objects of one kind. It plans for each one when it changes, and carries the plan out. */
export function planEach<T extends Subject>(
  context: ControllerContext,
  kind: Kind<T>,
  plan: Planner<T>,
  subjects: Cache<T> = context.informers.of(kind),
): Runner {
  return planMarked(context, kind, plan, subjects).watch(subjects);
}

/** The same, for a controller that concerns few objects of the kind and marks those itself. */
export function planMarked<T extends Subject>(
  context: ControllerContext,
  kind: Kind<T>,
  plan: Planner<T>,
  subjects: Cache<T> = context.informers.of(kind),
): Runner {
  const { name, clock, signal } = context;
  return new Runner(context, {
    name,
    async reconcile(key, attempt) {
      const subject = subjects.get(key);
      if (!subject) return;
      const startedMs = clock.monotonicMs();
      const planned = plan(subject, attempt.nowMs);
      const tookMs = clock.monotonicMs() - startedMs;
      const rest = tookMs > REST.afterPlanningMs && sleep(clock, Math.min(REST.maxMs, tookMs * REST.factor), signal);
      await carryOut(context, attempt, kind, subject, await planned);
      await rest;
    },
  });
}

/** Creates the objects that a cluster starts with, once in each term. Those that exist are left as people made them. */
export function provide<T extends KubeObject>(
  context: ControllerContext,
  kind: Kind<T>,
  draftsGiven: (existing: readonly T[]) => Draft<T>[],
): Runner {
  const existing = context.informers.of(kind);
  const runner = new Runner(context, {
    name: context.name,
    async reconcile(_, { client }) {
      const missing = draftsGiven(existing.list()).filter(({ metadata }) => !existing.get(metadata.name ?? ''));
      await Promise.all(missing.map((draft) => unlessRefused(client.create(kind, draft), 'AlreadyExists')));
    },
  });
  runner.mark(kind.resource);
  return runner;
}
