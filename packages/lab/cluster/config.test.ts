import { expect, test } from 'vitest';
import { parseConfig } from './config.ts';

const text = `controlPlanes: 3
nodes:
  - zone: a
  - name: node-1
    cpu: 0.5
    labels: { release: 1.10 }
args:
  apiserver: [--log-level=debug]
`;

test('a node without a name takes a free one, and values stay as they were written', () => {
  expect(parseConfig('lab.yaml', text)).toMatchObject({
    controlPlanes: 3,
    nodes: [
      { name: 'node-2', labels: { 'topology.kubernetes.io/zone': 'a' } },
      { name: 'node-1', cpu: '0.5', labels: { release: '1.10' } },
    ],
    args: { apiserver: ['--log-level=debug'] },
  });
});

test('Windows line ends and blank lines change nothing', () => {
  expect(parseConfig('lab.yaml', text.replaceAll('\n', '\r\n\r\n'))).toEqual(parseConfig('lab.yaml', text));
});

test.each([
  ['port: 1\nnode: 3', ':2: "node" is not one of'],
  ['\ncontrolPlanes: 2', ':2: controlPlanes must be 1 or 3, not "2"'],
  ['nodes:\n- name: a\n- name: a', ':3: there are two nodes named a'],
  ['nodes:\n- name: ../up', ':2: "../up" cannot name a node'],
  ['nodes:\n- name: control-1', ':2: the lab keeps the name control-1'],
  ['nodes:\n- memory: 4', ':2: memory must be a quantity from 256Mi up'],
  ['nodes:\n- labels: {a: "b,c=d"}', ':2: the label a=b,c=d'],
  ['nodes:\n- labels: {node-role.kubernetes.io/x: y}', 'Use kubectl label'],
  ['args:\n  kubelet: [port]', ':2: an item of kubelet must be written as --flag=value'],
  ['port: 1\nport: 2', ':2: Map keys must be unique'],
  ['', ':1: the file must be a mapping'],
])('%j is refused at its line', (mistaken, message) => {
  expect(() => parseConfig('lab.yaml', mistaken)).toThrow(message);
});
