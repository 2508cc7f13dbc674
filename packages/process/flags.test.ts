import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDurationMs } from './duration.ts';
import { flag, parseFlags } from './flags.ts';

const table = {
  port: flag.integer(6443, ''),
  elect: flag.boolean(true, ''),
  modes: flag.list(['RBAC'], ''),
  period: flag.duration('10s', ''),
};

test('a flag that is not given has its default', () => {
  expect(parseFlags(table, [])).toEqual({ port: 6443, elect: true, modes: ['RBAC'], period: 10_000 });
});

test('the last value wins, and lists add up', () => {
  const args = ['--port', '1', '--port=2', '--elect', '--elect=false', '--modes=a,b', '--modes=c'];
  expect(parseFlags(table, args)).toMatchObject({ port: 2, elect: false, modes: ['a', 'b', 'c'] });
});

test.each([
  ['--port=many', '--port: expected a whole number, got "many"'],
  ['--period=10', '--period: expected a duration'],
  ['--prot=1', "Unknown option '--prot'"],
])('%s is refused by name', (arg, message) => {
  expect(() => parseFlags(table, [arg])).toThrow(message);
});

test('a duration is the sum of its parts', () => {
  fc.assert(
    fc.property(fc.nat(99), fc.nat(99), fc.nat(999), (h, m, ms) => {
      expect(parseDurationMs(`${h}h${m}m${ms}ms`)).toBe(h * 3_600_000 + m * 60_000 + ms);
    }),
  );
});
