import { expect, test } from 'vitest';
import { generateKey } from '../pki/certificates.ts';
import { certificateRequest } from '../pki/requests.ts';
import { isNodesDue, type Order, ordersOf } from './certificates.ts';

const { serving, proxy } = ordersOf('east');
const altered = (order: Order, change: object): Order => ({ ...order, identity: { ...order.identity, ...change } });

test.each([
  ['its own serving certificate', 'system:node:east', serving, true],
  ["kube-proxy's certificate", 'system:node:east', proxy, true],
  ["another node's serving certificate", 'system:node:west', serving, false],
  ["the apiserver's name as its own", 'system:node:kubernetes', ordersOf('kubernetes').serving, false],
  ['a further name', 'system:node:east', altered(serving, { names: ['east', 'kubernetes'] }), false],
  ['a further group', 'system:node:east', altered(proxy, { groups: ['system:masters'] }), false],
  ['anything with only a token', 'system:bootstrap:abcdef', proxy, false],
])('asking for %s as %s', (_, username, { signerName, identity }, isApproved) => {
  const request = btoa(certificateRequest(identity, generateKey()));
  expect(isNodesDue({ username, groups: ['system:nodes'], signerName, request })).toBe(isApproved);
});
