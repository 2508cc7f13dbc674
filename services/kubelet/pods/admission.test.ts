import { expect, test } from 'vitest';
import type { Node, PodSpec } from '#api/types';
import { admit } from './admission.ts';
import { podWith } from './test-views.ts';

const node = { metadata: { name: 'n', labels: { zone: 'a' } }, status: {} } as unknown as Node;
const asking = (requests: Record<string, string>) => ({ containers: [{ name: 'app', resources: { requests } }] });
const onPort = (hostPort: number) => ({ containers: [{ name: 'app', ports: [{ containerPort: 80, hostPort }] }] });
const neighbours = [podWith(asking({ cpu: '1500m' })), podWith(onPort(8080))];

test.each<[Partial<PodSpec>, string | undefined]>([
  [asking({ cpu: '500m' }), undefined],
  [asking({ cpu: '501m' }), 'OutOfcpu'],
  [asking({ 'example.com/dongle': '1' }), 'OutOfexample.com/dongle'],
  [onPort(8081), undefined],
  [onPort(8080), 'NodePorts'],
  [{ nodeSelector: { zone: 'b' } }, 'NodeAffinity'],
  [{ securityContext: { sysctls: [{ name: 'net/ipv4/tcp_syncookies', value: '1' }] } }, undefined],
  [{ securityContext: { sysctls: [{ name: 'kernel.msgmax', value: '1' }] } }, 'SysctlForbidden'],
])('%j is judged %s', (spec, reason) => {
  expect(admit(podWith(spec), neighbours, node, { cpu: '2', pods: '3' })?.reason).toBe(reason);
});

test('a full node takes no pod, however small', () => {
  expect(admit(podWith(), neighbours, node, { pods: '2' })?.reason).toBe('OutOfpods');
});
