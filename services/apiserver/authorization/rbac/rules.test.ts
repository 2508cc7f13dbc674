import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { PolicyRule } from '#api/types';
import { attributes } from '../attributes.ts';
import { allow, allowPaths, covers, ruleAllows } from './rules.ts';

test.each([
  [
    'a resource does not include its subresources',
    allow('get', '', 'pods'),
    { resource: 'pods', subresource: 'log' },
    false,
  ],
  ['* includes subresources', allow('get', '', '*'), { resource: 'pods', subresource: 'log' }, true],
  [
    '*/scale is that subresource of anything',
    allow('get', '', '*/scale'),
    { resource: 'a', subresource: 'scale' },
    true,
  ],
  ['*/scale is not the resource', allow('get', '', '*/scale'), { resource: 'a' }, false],
  ['names leave out a request without one', allow('get', '', 'pods', 'a'), { resource: 'pods' }, false],
  ['a name is no wildcard', allow('get', '', 'pods', '*'), { resource: 'pods', name: 'a' }, false],
  ['a rule for resources allows no path', allow('get', '*', '*'), { path: '/metrics' }, false],
  ['a trailing * makes a path a prefix', allowPaths('/apis/*'), { path: '/apis/apps' }, true],
  ['any other path is exact', allowPaths('/api'), { path: '/apis' }, false],
])('%s', (_, rule, asked, expected) => {
  expect(ruleAllows(rule, attributes({ verb: 'get', ...asked }))).toBe(expected);
});

const some = (...choices: string[]) => fc.subarray(choices, { minLength: 1 });
const rules = fc.array(
  fc.oneof(
    fc.record({
      verbs: some('get', '*'),
      apiGroups: some('', '*'),
      resources: some('pods', 'pods/log', '*/log', '*'),
      resourceNames: fc.subarray(['', 'a']),
    }),
    fc.record({ verbs: some('get', '*'), nonResourceURLs: some('/a', '/a*', '/a/*', '*') }),
  ),
  { maxLength: 3 },
);
const questions = ['get', 'delete'].flatMap((verb) => [
  ...['/a', '/ab', '/a/b', '/b'].map((path) => attributes({ verb, path })),
  ...['', 'apps'].flatMap((group) =>
    ['pods', 'jobs'].flatMap((resource) =>
      ['', 'log'].flatMap((subresource) =>
        ['', 'a', 'b'].map((name) => attributes({ verb, group, resource, subresource, name })),
      ),
    ),
  ),
]);
const allowedBy = (list: PolicyRule[]) => questions.filter((asked) => list.some((rule) => ruleAllows(rule, asked)));

test('rules that are covered allow nothing more than those that cover them, and rules cover themselves', () => {
  fc.assert(
    fc.property(rules, rules, (held, wanted) => {
      expect(covers(wanted, wanted)).toBe(true);
      if (covers(held, wanted)) expect(allowedBy([...held, ...wanted])).toEqual(allowedBy(held));
    }),
    { numRuns: 500 },
  );
});

test('a rule for the empty name does not cover one for all names', () => {
  expect(covers([{ ...allow('get', '', 'pods'), resourceNames: [''] }], [allow('get', '', 'pods')])).toBe(false);
});
