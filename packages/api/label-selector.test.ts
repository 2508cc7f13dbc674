import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ApiError } from './errors.ts';
import { parseFieldSelector } from './field-selector.ts';
import { formatLabelSelector, meetsRequirement, parseLabelSelector, selects } from './label-selector.ts';

const matches = (text, labels) => parseLabelSelector(text).every((each) => meetsRequirement(each, labels));

test.each([
  ['', true],
  ['app=web, tier == front', true],
  ['app!=web', false],
  ['absent!=web', true],
  ['app in (db, web),!absent', true],
  ['app notin (db,web)', false],
  ['example.com/size>2', true],
  ['example.com/size<2', false],
  ['blank=', true],
  ['constructor', false],
])('"%s" matches: %s', (text, expected) => {
  expect(matches(text, { app: 'web', tier: 'front', 'example.com/size': '3', blank: '' })).toBe(expected);
});

test.each(['a,', ',a', 'a in (b', 'a in b', 'a=b=c', 'a>b', '-a', 'a b', '!a=b'])('"%s" is refused', (text) => {
  expect(() => parseLabelSelector(text)).toThrow('unable to parse requirement');
});

const word = fc.constantFrom('a', 'b', 'in', 'x.y');
const selector = fc.record({
  matchLabels: fc.dictionary(word, word, { maxKeys: 1 }),
  matchExpressions: fc.array(
    fc.oneof(
      fc.record({ key: word, operator: fc.constantFrom('In', 'NotIn'), values: fc.array(word, { minLength: 1 }) }),
      fc.record({ key: word, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
    ),
    { maxLength: 2 },
  ),
});

test('a selector means the same as its text', () => {
  fc.assert(
    fc.property(selector, fc.dictionary(word, word), (each, labels) => {
      expect(matches(formatLabelSelector(each), labels)).toBe(selects(each, labels));
    }),
  );
});

test('any text is either understood or refused as a bad request', () => {
  const text = fc.string({ unit: fc.constantFrom('a', ',', '(', ')', '=', '!', ' in ', '\\', '\n') });
  fc.assert(
    fc.property(text, fc.constantFrom(parseLabelSelector, parseFieldSelector), (each, parse) => {
      try {
        parse(each);
      } catch (error) {
        expect(error).toBeInstanceOf(ApiError);
      }
    }),
  );
});

test('a field selector can escape its separators', () => {
  expect(parseFieldSelector('a=x\\,y,b!=')).toEqual([
    { field: 'a', value: 'x,y', equal: true },
    { field: 'b', value: '', equal: false },
  ]);
});
