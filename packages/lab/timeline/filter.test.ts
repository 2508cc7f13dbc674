import { expect, test } from 'vitest';
import { objectMatcher } from './filter.ts';

test.each([
  ['pod/web', true],
  ['po/web', true],
  ['Pods/shop/web', true],
  ['pod/default/web', false],
  ['svc/web', false],
  ['pod/we', false],
])('%s means Pod/shop/web: %s', (text, expected) => {
  expect(objectMatcher(text)('Pod/shop/web')).toBe(expected);
});
