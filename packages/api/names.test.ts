import { expect, test } from 'vitest';
import { annotationErrors, labelErrors } from './label-validation.ts';
import * as names from './names.ts';

test.each([
  [names.dnsLabelProblems, ['a', '0-a', 'a'.repeat(63)], ['', 'A', '-a', 'a-', 'a.b', 'a\n', 'a'.repeat(64)]],
  [names.dnsSubdomainProblems, ['a.b-c.0', 'a'.repeat(253)], ['', '.a', 'a..b', 'a.-b', 'ü', 'a'.repeat(254)]],
  [names.dns1035LabelProblems, ['a0'], ['0a', 'a-']],
  [names.labelValueProblems, ['', 'A_b.c-0'], ['_a', 'a b', 'a/b', 'a'.repeat(64)]],
  [names.qualifiedNameProblems, ['App', 'example.com/A_b'], ['', '/a', 'a/', 'a/b/c', 'Example.com/a']],
  [names.pathSegmentProblems, ['system:node', '...', 'A b'], ['.', '..', 'a/b', '%2f']],
  [names.dataKeyProblems, ['.env', 'a..b', '__proto__'], ['', '.', '..data', 'a/b']],
  [names.portNameProblems, ['http', '8-a'], ['80', 'a--b', '-a', 'a'.repeat(16)]],
] as const)('a rule finds nothing in a good name and something in a bad one (%#)', (rule, good, bad) => {
  expect(good.filter((name) => rule(name).length > 0)).toEqual([]);
  expect(bad.filter((name) => rule(name).length === 0)).toEqual([]);
});

test("a label's key and value are both checked", () => {
  expect(labelErrors({ 'a b': 'ok', ok: 'c d' }, 'labels').map(({ value }) => value)).toEqual(['a b', 'c d']);
});

test('the size of annotations is counted in bytes', () => {
  expect(annotationErrors({ a: 'x'.repeat(200_000) }, 'annotations')).toEqual([]);
  expect(annotationErrors({ a: 'ü'.repeat(200_000) }, 'annotations')).toMatchObject([{ type: 'TooLong' }]);
});
