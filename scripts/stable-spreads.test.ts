import { expect, test } from 'vitest';
import { withStableSpreads } from './stable-spreads.ts';

test('only the leading spreads of object literals are rewritten', () => {
  const untouched = "const { ...all } = x, text = 'é😀{...a}', list = [...a], late = { b, ...a };";
  expect(withStableSpreads('a.ts', `${untouched} f({ ...a, b: { ...c } });`)).toBe(
    `${untouched} f({ ...null, ...a, b: { ...null, ...c } });`,
  );
});
