import { expect, test } from 'vitest';
import { ANONYMOUS, authenticated } from '../authentication/users.ts';
import { parsePolicy, policyAllows } from './abac.ts';
import { attributes } from './attributes.ts';

const line = (spec: object) =>
  JSON.stringify({ apiVersion: 'abac.authorization.kubernetes.io/v1beta1', kind: 'Policy', spec });
const bob = authenticated({ name: 'bob', groups: ['staff'] });
const anything = { namespace: '*', resource: '*', apiGroup: '*' };
const getPod = { verb: 'get', resource: 'pods', namespace: 'a' };

test.each([
  ['a group is enough', line({ group: 'staff', ...anything }), bob, getPod, true],
  ['a user and a group must both match', line({ user: 'bob', group: 'ops', ...anything }), bob, getPod, false],
  ['a policy for nobody allows nobody', line(anything), bob, getPod, false],
  ['a wildcard leaves out anonymous callers', line({ user: '*', ...anything }), ANONYMOUS, getPod, false],
  ['no namespace is no namespace', line({ user: 'bob', resource: 'pods' }), bob, getPod, false],
  [
    'no apiGroup is the core group',
    line({ user: 'bob', namespace: '*', resource: '*' }),
    bob,
    { ...getPod, group: 'apps' },
    false,
  ],
  ['all resources are no path', line({ user: 'bob', ...anything }), bob, { verb: 'get', path: '/logs' }, false],
  [
    'a path is no resource',
    line({ user: 'bob', nonResourcePath: '*' }),
    bob,
    { verb: 'get', resource: 'nodes' },
    false,
  ],
  [
    'readonly allows no write',
    line({ user: 'bob', readonly: true, ...anything }),
    bob,
    { ...getPod, verb: 'patch' },
    false,
  ],
  ['without a version, what is not set matches', '{"user": "bob", "resource": "pods"}', bob, getPod, true],
  ['without a version, what is set still counts', '{"user": "bob", "namespace": "b"}', bob, getPod, false],
])('%s', (_, text, user, asked, expected) => {
  expect(policyAllows(parsePolicy(text), user, attributes(asked))).toBe(expected);
});

test.each([
  line({ user: 'bob', readOnly: true }),
  line({ user: 'bob', readonly: 'true' }),
  '{"apiVersion": "v1"}',
  '[]',
  '{',
])('%s is no policy', (text) => {
  expect(() => parsePolicy(text)).toThrow(/field|must be|expected|JSON/);
});
