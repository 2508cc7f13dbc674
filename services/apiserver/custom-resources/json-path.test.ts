import { expect, test } from 'vitest';
import { keysOfPath, parseJsonPath } from './json-path.ts';

const object = {
  labels: { 'a.b/c': 'x' },
  items: [
    { name: 'one', size: 1 },
    { name: 'two', size: 20, ready: true },
  ],
};

test.each([
  ['.items[0].name', ['one']],
  ['.items[-1:].name', ['two']],
  ['.items[*].size', [1, 20]],
  ['.labels.a\\.b/c', ['x']],
  [".labels['a.b/c']", ['x']],
  ['.items[?(@.name=="two")].size', [20]],
  ["..items[?(@.name != 'two')].size", [1]],
  ['.items[?(@.size>3)].name', ['two']],
  ['.items[?(@.ready==true)].name', ['two']],
  ['.items[?(@.ready)].name', ['two']],
  ['.labels.constructor', []],
  ['.items[', undefined],
])('%s finds %j', (path, found) => expect(parseJsonPath(path)?.(object)).toEqual(found));

test('a path of keys has no indexes', () => {
  expect(keysOfPath(".labels['a.b']")).toEqual(['labels', 'a.b']);
  expect(keysOfPath('.items[0]')).toBeUndefined();
});
