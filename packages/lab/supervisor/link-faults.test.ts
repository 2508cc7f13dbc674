import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cutsOf, type LinkFault, withFault, withoutHost } from './link-faults.ts';

const partition = (target: string, peers: string[], oneWay = false): LinkFault => ({
  action: 'partition',
  target,
  peers,
  oneWay,
});
const drops = (faults: LinkFault[], from: string, to: string) =>
  faults.flatMap(cutsOf).some((cut) => (cut.from ?? from) === from && (cut.to ?? to) === to);

test.each([
  [partition('a', []), [true, true, true, false]],
  [partition('a', ['b']), [true, true, false, false]],
  [partition('a', [], true), [true, false, true, false]],
])('%j drops a→b, b→a, a→c, b→c: %j', (fault, expected) => {
  expect(['ab', 'ba', 'ac', 'bc'].map(([from, to]) => drops([fault], from, to))).toEqual(expected);
});

test('a new rate of loss replaces the old', () => {
  const loss = (percent: number): LinkFault => ({ action: 'loss', target: 'a', percent });
  expect(withFault([loss(10)], loss(20))).toEqual([loss(20)]);
});

test('healing one host changes nothing between the others', () => {
  const hosts = ['a', 'b', 'c', 'd'];
  const faults = fc.array(
    fc.tuple(fc.constantFrom(...hosts), fc.subarray(hosts), fc.boolean()).map((parts) => partition(...parts)),
  );
  fc.assert(
    fc.property(faults, (before) => {
      const after = withoutHost(before, 'a');
      for (const [from, to] of ['bc', 'cb', 'bd', 'dc']) expect(drops(after, from, to)).toBe(drops(before, from, to));
      expect(JSON.stringify(after)).not.toContain('"a"');
    }),
  );
});
