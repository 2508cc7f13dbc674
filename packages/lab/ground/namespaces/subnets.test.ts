import { expect, test } from 'vitest';
import { collides } from './subnets.ts';

test.each([
  ['default', false],
  ['128.0.0.0/1', false],
  ['172.16.0.0/12', true],
  ['172.29.5.0/24', true],
  ['172.29.5.128/25', true],
  ['172.29.5.77', true],
  ['172.29.4.0/23', true],
  ['172.29.6.0/23', false],
])('a route to %s takes 172.29.5.0/24: %s', (destination, expected) => {
  expect(collides('172.29.5', [destination])).toBe(expected);
});
