import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { describeNode } from '../cluster/nodes.ts';
import { defaultSpec } from '../cluster/spec.ts';
import { hostRoles } from '../plan/site.ts';
import { readScenario } from './read-scenario.ts';

const folder = mkdtempSync(join(tmpdir(), 'scenario-'));
afterAll(() => rmSync(folder, { recursive: true }));

const nodes = ['a', 'b', 'b'].map((zone, index) => describeNode(`node-${index + 1}`, { zone }));
function read(text: string, seed?: number) {
  writeFileSync(join(folder, 's.yaml'), text);
  const spec = { ...defaultSpec, nodes };
  return readScenario(join(folder, 's.yaml'), { ...spec, hosts: hostRoles(spec) }, seed);
}

test('a zone stands for its nodes, and traffic from inside comes from a node that is spared', () => {
  const { steps, traffic } = read(
    '\uFEFFsteps:\r\n- kill: zone/a\r\n\r\ntraffic:\r\n- {service: web, from: inside}\r\n',
  );
  expect(steps).toEqual([{ kind: 'faults', faults: [{ action: 'kill', target: 'node-1' }] }]);
  expect(traffic[0].fromNode).toBe('node-2');
});

test('the same seed gives the same steps, and another gives others', () => {
  const text = 'seed: 5\nsteps:\n- random: {count: 20, targets: [zone/b, control-1/etcd]}';
  expect(read(text).steps).toHaveLength(60);
  expect(read(text).steps).toEqual(read(text, 5).steps);
  expect(read(text).steps).not.toEqual(read(text, 6).steps);
});

test.each([
  ['steps:\n- wait: 1s\n- kill: node-9', ':3: this lab has no host "node-9"'],
  ['steps:\n- kill: node-1/etcd', ':2: "etcd" is not one of containerd'],
  ['steps:\n- kill: zone/z', ':2: this lab has no node in the zone "z"'],
  ['steps:\n- kil: node-1', ':2: "kil" is not one of kill'],
  ['steps:\n- kill: node-1\n  wait: 1s', ':2: a step has exactly one key'],
  ['steps:\n- wait: 5', ':2: wait must be a duration'],
  ['steps:\n- partition: control-1/etcd', ":2: a process shares its host's network"],
  ['steps:\n- loss: {host: node-1, percent: 101}', ':2: percent must be a percentage'],
  ['steps: []\napply:\n- absent.yaml', ':3: cannot read'],
  ['steps: []\nexpect:\n  errorRate: 1%', ':3: this needs traffic'],
  ['steps: []\ntraffic: [{service: a}]\nexpect:\n  errorRate: 0.01', ':4: errorRate must be a percentage such as 1%'],
  ['steps:\n- ready: 1s', 'judges the workloads in `apply`, and there are none'],
  ['steps:\n- kill: node-1\ntraffic:\n- {service: a, from: node-1}', ':4: node-1 is killed or paused'],
])('%j is refused at its line', (text, message) => {
  expect(() => read(text)).toThrow(message);
});
