import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addQuantities, canonicalQuantity, toMillis, toNanos, toUnits } from './quantity.ts';

test.each([
  ['0.5', '500m'],
  ['1000m', '1'],
  ['1.5Gi', '1536Mi'],
  ['1024Mi', '1Gi'],
  ['0.5Ki', '512'],
  ['1500', '1500'],
  ['2000', '2k'],
  ['1e3', '1e3'],
  ['12e-1', '1200e-3'],
  ['0.0000000001', '1n'],
  ['-0.1', '-100m'],
  ['0Gi', '0'],
])('%s is written as %s', (text, canonical) => {
  expect(canonicalQuantity(text)).toBe(canonical);
});

test.each(['', 'Mi', '1 Gi', '1GB', '1K', '1.2.3', '1e99999999'])('"%s" is not a quantity', (text) => {
  expect(canonicalQuantity(text)).toBeUndefined();
});

test('thousandths and units round up', () => {
  expect([toMillis('1500u'), toUnits('100m'), toUnits('1Ki'), toUnits()]).toEqual([2, 1, 1024, 0]);
});

const quantity = fc
  .tuple(fc.nat(99_999), fc.constantFrom('', '.5', '.125'), fc.constantFrom('', 'm', 'u', 'k', 'G', 'Ki', 'Gi', 'e2'))
  .map((parts) => parts.join(''));

test('the canonical form and a sum lose nothing', () => {
  fc.assert(
    fc.property(quantity, quantity, (one, other) => {
      expect(toNanos(canonicalQuantity(one))).toBe(toNanos(one));
      expect(toNanos(addQuantities(one, other))).toBe(toNanos(one) + toNanos(other));
    }),
  );
});
