import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ApiError } from '#api/errors';
import { parseRequestLine } from './attributes.ts';
import { negotiate } from './negotiation.ts';

test.each([
  ['GET /version', { verb: 'get', resource: '' }],
  ['GET /apis/apps/v1', { verb: 'get', resource: '' }],
  ['GET /api/v1/pods', { verb: 'list', resource: 'pods', namespace: '' }],
  ['GET /api/v1/namespaces/a/pods?watch=1', { verb: 'watch', namespace: 'a' }],
  ['GET /api/v1/pods?watch=false&fieldSelector=metadata.name%3Dx', { verb: 'list', name: 'x' }],
  ['GET /api/v1/watch/namespaces/a/pods/x', { verb: 'watch', resource: 'pods', name: 'x' }],
  ['PUT /api/v1/namespaces/a/finalize', { resource: 'namespaces', name: 'a', subresource: 'finalize' }],
  ['PATCH /apis/apps/v1/namespaces/a/deployments/x/scale', { verb: 'patch', group: 'apps', subresource: 'scale' }],
  ['DELETE /api/v1/namespaces/a/pods', { verb: 'deletecollection' }],
  ['GET /api/v1/proxy/nodes/n/stats', { resource: 'nodes', name: 'n', subresource: 'proxy' }],
])('%s is understood', (line, expected) => {
  const [method, url] = line.split(' ');
  expect(parseRequestLine(method, url).attributes).toMatchObject(expected);
});

test("no URL gives a name or a namespace that could reach into another's keys", () => {
  const segment = fc.constantFrom('namespaces', 'pods', 'a', '..', '%2F', '%2e%2e', '%', '', 'watch');
  fc.assert(
    fc.property(fc.array(segment), (segments) => {
      let attributes;
      try {
        ({ attributes } = parseRequestLine('GET', `/api/v1/${segments.join('/')}`));
      } catch (error) {
        return error instanceof ApiError;
      }
      return ![attributes.name, attributes.namespace].some((part) => /[/%]|^\.\.$/.test(part));
    }),
  );
});

test.each([
  ['application/vnd.kubernetes.protobuf, */*', 'json objects'],
  ['application/vnd.kubernetes.protobuf', 'protobuf objects'],
  ['application/json;as=Table;v=v9;g=meta.k8s.io,application/json;as=Table;v=v1;g=meta.k8s.io', 'json table'],
  ['text/html,application/json;q=0.5,application/yaml', 'yaml objects'],
])('Accept: %s is answered with %s', (accept, expected) => {
  const { encoding, view } = negotiate(accept, true, true);
  expect(`${encoding} ${view}`).toBe(expected);
});

test('a kind without a table is answered in the next form that the client accepts, or with 406', () => {
  const table = 'application/json;as=Table;v=v1;g=meta.k8s.io';
  expect(negotiate(`${table},application/json`, true, false).view).toBe('objects');
  expect(() => negotiate(table, true, false)).toThrow(expect.objectContaining({ code: 406 }));
});
