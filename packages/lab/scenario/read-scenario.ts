import { basename, dirname, extname, resolve } from 'node:path';
import { readTextFile } from '#process/files';
import { YamlValue } from '../cluster/yaml-value.ts';
import { parsePercent } from '../supervisor/link-faults.ts';
import { seededRandom } from './random-steps.ts';
import { type Stage, StepReader } from './read-steps.ts';
import type { Manifest, Probe, Scenario, Step, Traffic } from './scenario.ts';
import { parseManifest } from './workloads.ts';

const DEFAULT_PER_SECOND = 50;
const MAX_PER_SECOND = 2000;
const DEFAULT_TIMEOUT_MS = 2000;

function readManifest(value: YamlValue, folder: string): Manifest {
  const file = resolve(folder, value.text());
  return value.checked(() => {
    const manifest = { file, text: readTextFile(file) };
    parseManifest(manifest);
    return manifest;
  });
}

/** A node that is killed or frozen sends nothing, and requests that are never sent cannot fail. */
function readSender(from: YamlValue | undefined, spec: Stage, steps: readonly Step[]): string | undefined {
  if (from === undefined || from.text() === 'outside') return undefined;
  const faults = steps.flatMap((step) => (step.kind === 'faults' ? step.faults : []));
  const nodes = spec.nodes.map(({ name }) => name);
  if (from.text() === 'inside') {
    const spared = nodes.find((node) => !faults.some(({ target }) => target?.split('/')[0] === node));
    return spared ?? from.fail('every node suffers a fault, so none can send. Name one, or send from outside');
  }
  const node = from.choice(['outside', 'inside', ...nodes]);
  const isStopped = faults.some(({ action, target }) => target === node && (action === 'kill' || action === 'pause'));
  return isStopped ? from.fail(`${node} is killed or paused in this scenario, so it cannot send`) : node;
}

function readTraffic(item: YamlValue, spec: Stage, steps: readonly Step[]): Traffic {
  const fields = item.fields(['service', 'namespace', 'port', 'from', 'rate', 'timeout', 'http', 'tcp']);
  const { service, namespace, port, from, rate, timeout, http, tcp } = fields;
  if (spec.runtime === 'simulated') item.fail('simulated pods answer no requests. Use --runtime containerd');
  if (http && tcp) item.fail('traffic is either http or tcp');
  const timeoutMs = timeout?.durationMs() ?? DEFAULT_TIMEOUT_MS;
  const path = http?.parsed('a path such as /healthz', (text) => (/^\/[!-~]*$/.test(text) ? text : undefined)) ?? '/';
  const probe: Probe = tcp ? { protocol: 'tcp', send: tcp.text(), timeoutMs } : { protocol: 'http', path, timeoutMs };
  return {
    service: service?.text() ?? item.fail('traffic needs a service'),
    namespace: namespace?.text() ?? 'default',
    port: port?.wholeNumber(1, 65_535),
    fromNode: readSender(from, spec, steps),
    perSecond: rate?.wholeNumber(1, MAX_PER_SECOND) ?? DEFAULT_PER_SECOND,
    probe,
  };
}

/** For a slow machine: the same scenario with its time limits multiplied. */
export function withPatience(scenario: Scenario, factor: number): Scenario {
  const steps = scenario.steps.map((step) =>
    'withinMs' in step && step.withinMs !== undefined ? { ...step, withinMs: step.withinMs * factor } : step,
  );
  return { ...scenario, steps, maxOutageMs: scenario.maxOutageMs && scenario.maxOutageMs * factor };
}

/** Finds every mistake that can be found before the run. `seedOverride` is the command line's. */
export function readScenario(file: string, spec: Stage, seedOverride?: number): Scenario {
  const root = YamlValue.parse(file, readTextFile(file));
  const fields = root.fields(['name', 'seed', 'apply', 'traffic', 'steps', 'expect']);
  const folder = dirname(resolve(file));
  const seed = seedOverride ?? fields.seed?.wholeNumber(0, Number.MAX_SAFE_INTEGER) ?? 1;
  const manifests = fields.apply?.list().map((item) => readManifest(item, folder)) ?? [];
  const steps = new StepReader(spec, seededRandom(seed)).read(fields.steps ?? root.fail('a scenario needs steps'));
  const traffic = fields.traffic?.list().map((item) => readTraffic(item, spec, steps)) ?? [];
  const { errorRate, longestOutage } = fields.expect?.fields(['errorRate', 'longestOutage']) ?? {};

  // Each of these would pass whatever happened.
  if (traffic.length === 0) (errorRate ?? longestOutage)?.fail('this needs traffic to judge');
  if (manifests.length === 0 && steps.some(({ kind }) => kind === 'ready')) {
    root.fail('`ready` judges the workloads in `apply`, and there are none');
  }
  const percentage = (text: string): number | undefined => (text.endsWith('%') ? parsePercent(text) : undefined);
  return {
    name: fields.name?.text() ?? basename(file, extname(file)),
    folder,
    seed,
    manifests,
    traffic,
    steps,
    maxErrorPercent: errorRate?.parsed('a percentage such as 1%', percentage),
    maxOutageMs: longestOutage?.durationMs(),
  };
}
